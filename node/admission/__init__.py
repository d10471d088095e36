"""Who is in the network: its stewards' records, the passwords of its invites, and the links let in."""
