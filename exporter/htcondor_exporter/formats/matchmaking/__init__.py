"""Matches idle jobs against slots as the negotiator does, to say why each one waits."""
