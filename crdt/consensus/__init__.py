"""How nodes come to one history: the marks that they attest, the choice among forks, and the replay."""
