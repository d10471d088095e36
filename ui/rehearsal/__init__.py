"""Pretend phones, for `rehearse` and the crowd benchmark."""
