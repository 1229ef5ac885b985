"""The local page of `upright split --review`, on which a person corrects the outlines of prints."""
