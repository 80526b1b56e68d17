"""The models that a study can name. A new model is one module and one line here."""

from rivertemp_pipeline.models.air2stream.forecaster import Air2stream
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.persistence import Persistence
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.protocol import Forecaster
from rivertemp_pipeline.models.recurrent.forecaster import Lstm, Xlstm
from rivertemp_pipeline.models.ridge import Ridge

MODELS: dict[str, type[Forecaster]] = {
    "persistence": Persistence,
    "lstm": Lstm,
    "xlstm": Xlstm,
    "pinn_lstm": PinnLstm,
    "air2stream": Air2stream,
    "ridge": Ridge,
    "ensemble": Ensemble,
    "pretrained": Pretrained,
}
