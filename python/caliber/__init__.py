"""Drive agents trained by Caliber from Python, as with Stable-Baselines3."""

from caliber._agent import Agent
from caliber._server import CaliberError

__all__ = ["Agent", "CaliberError"]
