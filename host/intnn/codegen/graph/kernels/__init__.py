"""Each kernel is one file with a function `kernels(layer, timing)`, which yields a GraphKernel for each variant."""

NAMES = (
    "dual_multiply",
    "lane_multiply",
    "winograd",
    "depthwise",
    "every_input",
    "nonzero_inputs",
    "scalar_depthwise",
    "helium_convolution",
    "helium_depthwise",
    "fully_connected",
    "add",
    "broadcast",
    "lookup",
    "pool",
    "softmax",
    "copying",
    "transpose",
)
FOR_RUNS = ("fully_connected",)  # These also take a layer of several ops.
