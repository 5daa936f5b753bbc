"""The classic newcomer questions, answered on the bundled engine by real queries and real runs."""

from opwalk.features.tour.running import Answer, Result, run_step
from opwalk.features.tour.scenarios import Part, TourStep, tour_steps

__all__ = ["Answer", "Part", "Result", "TourStep", "run_step", "tour_steps"]
