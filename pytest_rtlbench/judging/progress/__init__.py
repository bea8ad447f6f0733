"""How far a wrong design has come, beyond what a lazy one gets right for nothing."""
