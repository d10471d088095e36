"""Every feature, through the interfaces that users call, at a usual size and at ten times that.

python -m scripts.bench.width [GROUP ...]
"""
