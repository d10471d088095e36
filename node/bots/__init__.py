"""Bots: functions from what a seat can see to a move."""
