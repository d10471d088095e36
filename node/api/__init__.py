"""The node's face: commands in, snapshots and events out. The pages and the scripts use nothing else."""
