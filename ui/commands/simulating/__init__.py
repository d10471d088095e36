"""The ways to run `panoptipong sim`, and what they share."""
