"""The configs of the shipped studies, which `war run NAME` finds."""
