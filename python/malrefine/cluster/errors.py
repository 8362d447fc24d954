class ClusterError(Exception):
    """A run cannot start or go on. What it has finished is kept."""

    def __init__(self, name: object, cause: str, remedy: str) -> None:
        super().__init__(name, cause, remedy)  # so that it survives the way back from a worker

    def __str__(self) -> str:
        name, cause, remedy = self.args
        return f"{str(name)!r}: {cause}; {remedy}"
