"""The form that tries a prediction also asks for the exposure, where that is no feature."""

from service.pages.trial import Field, Trial


class TrialWithExposure(Trial):
    @property
    def fields(self) -> list[Field]:
        fields, per = super().fields, self.served.model.exposure
        if per is None or any(field.name == per.column.name for field in fields):
            return fields
        return [*fields, Field("exposure", per.column.name, "number", usual="1")]
