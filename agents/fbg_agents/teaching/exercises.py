"""The course's marked exercises."""

from typing import NamedTuple

from fbg_gym.errors import InputError


class Exercise(NamedTuple):
    """An exercise that asks for an agent.

    Attributes:
        number: As in its heading, such as ``"3.2"``.
        class_name: What the lesson calls the student's class.
        like: The ``like=`` of its check: a built-in agent, or a rule that only the course has.
    """

    number: str
    class_name: str
    like: str


EXERCISES = (
    Exercise("1.3", "FollowTheLeader", "exercise-1.3"),
    Exercise("2.2", "Exp3Set", "exp3-set:eta=0.1"),
    Exercise("3.2", "UCBN", "ucb-n"),
    Exercise("3.3", "Thompson", "ts-n"),
    Exercise("3.4", "HubUCB", "exercise-3.4"),
    Exercise("4.2", "Eliminator", "exercise-4.2"),
    Exercise("5.3", "ExploreThenCommit", "exercise-5.3"),
    Exercise("7.1", "Exp3IX", "exp3-ix:eta=0.1,gamma=0.05"),
    Exercise("8.2", "Batched", "exercise-8.2"),
    Exercise("8.3", "AUERN", "auer-n:c=2"),
)


def exercises_of(lesson: int) -> list[Exercise]:
    """The marked exercises of a lesson."""
    found = [each for each in EXERCISES if each.number.startswith(f"{lesson}.")]
    if not found:
        lessons = dict.fromkeys(each.number.partition(".")[0] for each in EXERCISES)
        raise InputError(f"Lesson {lesson} has no marked exercise. These do: {', '.join(lessons)}.")
    return found
