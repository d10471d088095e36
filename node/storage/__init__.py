"""What a node keeps on disk, and the checks on the way there."""
