"""Running other people's programs: installing them, and confining them to a scratch folder."""
