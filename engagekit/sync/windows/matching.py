"""Finding a trained model's modalities among the streams that are here now."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from engagekit.core.errors import InputError
from engagekit.core.recording import Stream
from engagekit.sync.channels.describing import described
from engagekit.sync.channels.units import same_unit
from engagekit.sync.windows.modalities import Modality, columns_for, public_labels, public_name, scrub


def goes_elsewhere(modality: Modality, wanted: Iterable[Modality], offered: Iterable[Modality]) -> bool:
    """Whether its stream is now in another of the ``wanted`` layouts, which alone it fills offline too."""
    origin = modality.source, modality.kind
    here = {(now.rate_hz, now.channels, now.units) for now in offered if (now.source, now.kind) == origin}
    rivals = (one for one in wanted if (one.source, one.kind) == origin)
    exact = [one for one in rivals if (one.rate_hz, one.channels, one.units) in here]
    return bool(exact) and modality not in exact


def stream_for(
    wanted: Modality, offered: Mapping[Modality, Stream], recorded: Iterable[Stream]
) -> tuple[Stream | None, Modality]:
    """The stream that fills ``wanted``, and ``wanted`` under the labels that the stream's channels have now.

    A model may know a bridge's stream by its recorded name and labels rather than by its sensor's. Raises if
    the stream is here but would give the model something other than what it was trained on.
    """
    if wanted in offered:
        return offered[wanted], wanted
    if wanted.source:
        found = [stream for now, stream in offered.items() if now.source == wanted.source]
        found = found or [described(stream) for stream in recorded if public_name(stream) == wanted.source]
    else:
        found = [stream for now, stream in offered.items() if now.name == wanted.name]
    if not found:
        return None, wanted
    stream = found[0]
    labels = public_labels(stream)
    standard = {scrub(label): name for label, name in zip(stream.channels, labels, strict=True)}
    channels = tuple(standard.get(label, label) for label in wanted.channels)
    relabelled = wanted if channels == wanted.channels else replace(wanted, channels=channels)
    for label, unit, column in zip(
        relabelled.channels, wanted.units, columns_for(relabelled, stream), strict=True
    ):
        if column is None and label in labels:
            kind = stream.info.channels[labels.index(label)].kind
            raise _unlike(wanted, stream, f"{label} as {wanted.kind}, which is read as {kind}")
        if column is not None and not same_unit(
            unit, stream.units[column], stream.info.channels[column].kind
        ):
            raise _unlike(wanted, stream, f"{label} in {unit}, which is read in {stream.units[column]}")
    return stream, relabelled


def _unlike(wanted: Modality, stream: Stream, what: str) -> InputError:
    return InputError(
        f"The model's {wanted.name} does not match {stream.key}: it was trained on {what}. Cut windows from "
        "recordings like this one, and train the model again."
    )
