"""The fixed sentences that a participant reads."""

from engagekit.core.sections import StudySection


class Texts(StudySection):
    """Every fixed sentence a participant sees. A study replaces any of them under ``[texts]``.

    The defaults here are English, for a study of lectures. ``core.languages`` has the others.
    """

    welcome_title: str = "Welcome"
    welcome: str = "Thank you for taking part. The session will begin shortly."
    continue_button: str = "Continue"
    consent_title: str = "Taking part"
    consent_agree: str = "I agree to take part"
    consent_decline: str = "I do not agree"
    declined: str = "Thank you for your time. Nothing was recorded."
    back_button: str = "Back"
    answer_needed: str = "Please answer this question."
    number_needed: str = "Please type a number."
    pre_quiz_title: str = "Before the lectures"
    pre_quiz: str = "You are not expected to know these yet. Choose the answer that seems most likely."
    post_quiz_title: str = "After the lectures"
    post_quiz: str = "Choose the best answer to each question."
    fitting_title: str = "Putting on the sensors"
    fitting: str = "The researcher will now fit and check the sensors."
    calibration_title: str = "Eye tracking set-up"
    calibration: str = (
        "Sit as you will during the videos. A dot will appear in several places: look at its centre "
        "each time, moving your eyes rather than your head. This takes half a minute."
    )
    face_seen: str = "The camera sees your face."
    face_not_seen: str = "The camera does not see a face yet."
    calibration_error: str = "Mean error of the gaze"
    pixels: str = "pixels"
    calibration_result: str = (
        "This is the mean distance from the last four dots, which the tracker did not learn from. "
        "Orange marks where it placed your gaze."
    )
    calibration_good: str = "That is enough to tell parts of the screen apart."
    calibration_poor: str = (
        "That is too large to be useful. Light the face from the front, keep still, and repeat."
    )
    calibration_failed_title: str = "The set-up did not work"
    calibration_failed: str = (
        "The camera saw open eyes for too few of the dots. Light the face from the front, "
        "check that the camera points at it, and try again."
    )
    start_button: str = "Start"
    accept_button: str = "Accept"
    repeat_button: str = "Repeat"
    skip_button: str = "Skip"
    sync_title: str = "A quick check"
    sync: str = "Each time the circle lights up, nod once firmly and tap your chest at the same moment."
    baseline_title: str = "Rest"
    baseline: str = "Sit still, relax and look at the cross."
    instructions_title: str = "What to do"
    practice: str = "A short clip lets you try answering. These answers do not count."
    practice_again: str = "Practise again"
    video_title: str = "Next lecture"
    video: str = "Continue when you are ready."
    paused: str = "Paused"
    welcome_back_title: str = "Sorry for the interruption"
    welcome_back: str = "The lecture will carry on from just before where it stopped."
    please_wait: str = "One moment, please."
    call_researcher: str = "Please call the researcher"
    break_title: str = "Break"
    break_text: str = "Take a moment to rest. Please keep the sensors on."
    break_plain: str = "Take a moment to rest."
    removal_title: str = "Taking off the sensors"
    removal: str = "The lectures are over. The researcher will help you take off the sensors."
    end_title: str = "Thank you"
    end: str = "The session is over."
    camera_on: str = "Camera on"
    next_page: str = "Next page"
    previous_page: str = "Previous page"
    finish_reading: str = "Finish"
    activity_done: str = "I have finished"
    choose_several: str = "Choose all that apply."
    number_in_range: str = "Please type a number in this range:"
    opt_ins: str = "You can take part without agreeing to these:"
    ready_title: str = "Ready to begin"
    quiz_title: str = "A few questions"
