"""From a picture to an answer: regions, tiers of evidence, a prior, and the verdict."""
