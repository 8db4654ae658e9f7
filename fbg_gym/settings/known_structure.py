"""The base of envs whose structure is fixed and known to the learner."""

from fbg_gym.envs.env import FeedbackGraphEnv


class PublicStructure(FeedbackGraphEnv):
    """An env whose ``Problem`` says what each arm reveals, so nothing is left to disclose."""

    reveals = ("informed",)
    reveal_refusal = "does not apply here: what each arm reveals is public from the start"
