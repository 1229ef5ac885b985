"""From a picture to an answer: the stages, their evidence and the posterior."""
