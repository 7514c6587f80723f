"""Where written sentences and words end, in any script."""

import re

_ENDS = re.compile(
    r"""(?<!\.)[.?!\u3002\uff0e\uff1f\uff01\u061f\u06d4\u0964\u0589\u1362]"""
    r"""[\s"')\]\u00ab\u00bb\u2019\u201c\u201d\u300d\u300f\uff09\ufffd]*$"""
)
_TITLE = re.compile(r"\b(?:Dr|Prof|Mrs?|Ms|St|Fig|Eq|vs|e\.g|i\.e|z\. ?B|bzw)\.$")
# Thai and Lao, Burmese, Khmer, kana, and Chinese characters.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf" ?\S[^ {_UNSPACED}]*(?: [?!:;\u00bb]+(?!\S))*")  # French puts a space before some marks


def is_abbreviation(text: str) -> bool:
    """Whether the text ends in one that never closes a sentence, such as ``Dr.``."""
    return bool(_TITLE.search(text))


def ends_sentence(text: str) -> bool:
    """Trailing dots do not."""
    return bool(_ENDS.search(text)) and not is_abbreviation(text)


def is_unspaced(letter: str) -> bool:
    """Whether its script puts no spaces between words."""
    return bool(re.match(f"[{_UNSPACED}]", letter))


def split_words(text: str) -> list[str]:
    """Each with the space before it and the punctuation after it. In an unspaced script, each character."""
    text = " ".join(text.split())
    return _WORD.findall(text if is_unspaced(text[:1]) else f" {text}")
