"""The one family of errors. Each has a stable code, and a detail that names cause and remedy."""


class ThetaError(Exception):
    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(ThetaError):
    status = 422


class TooLargeError(ThetaError):
    status = 413
