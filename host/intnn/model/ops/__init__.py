"""The operations that a network is made of, one to a file. op.py says what each must provide."""

from intnn.model.ops.add import Add
from intnn.model.ops.average_pool import AveragePool
from intnn.model.ops.cluster_distance import ClusterDistance
from intnn.model.ops.concatenation import Concatenation
from intnn.model.ops.constant import Constant
from intnn.model.ops.convolution import Convolution
from intnn.model.ops.dense import Dense
from intnn.model.ops.fully_connected import FullyConnected
from intnn.model.ops.lookup import Lookup
from intnn.model.ops.max_pool import MaxPool
from intnn.model.ops.mean import Mean
from intnn.model.ops.multiply import Multiply
from intnn.model.ops.op import Op
from intnn.model.ops.pad import Pad
from intnn.model.ops.reshape import Reshape
from intnn.model.ops.resize import Resize
from intnn.model.ops.slice import Slice
from intnn.model.ops.softmax import Softmax
from intnn.model.ops.transpose import Transpose

# These are the ops that a model file may hold.
OPS: list[type[Op]] = [
    Add,
    AveragePool,
    Concatenation,
    Constant,
    Convolution,
    Dense,
    FullyConnected,
    Lookup,
    MaxPool,
    Mean,
    Multiply,
    ClusterDistance,
    Pad,
    Reshape,
    Resize,
    Slice,
    Softmax,
    Transpose,
]
