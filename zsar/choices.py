"""Names that both the command and the API accept. They stand apart so that --help loads no model code."""

from typing import Literal

Method = Literal["name", "objects", "tsgcn", "fused"]
Effort = Literal["fastest", "fast", "balanced", "full"]
EvaluationProtocol = Literal["50/50", "80/20", "all-class", "generalized", "few-shot", "transductive"]
SkeletonProtocol = Literal["listed", "cross-subject", "cross-setup", "cross-view", "halves"]
Size = Literal["default", "paper"]
HoiTask = Literal["cad120", "hico", "vcoco"]
Message = Literal["concatenate", "sum"]
Adjacency = Literal["inferred", "constant", "none"]
