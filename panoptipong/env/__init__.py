"""Training environments on the real reducer. They need the `rl` extra."""

try:
    from panoptipong.env.parallel import ParallelPongEnv
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"The environments need {missing.name}; install panoptipong[rl].", name=missing.name
    ) from None
from panoptipong.env.single import PongEnv
from panoptipong.env.spaces import ACTIONS, observe

parallel_env = ParallelPongEnv

__all__ = ["ACTIONS", "ParallelPongEnv", "PongEnv", "observe", "parallel_env"]
