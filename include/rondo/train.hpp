#pragma once

// Data-parallel training, on any communicator. Include a transport's header too.

#include "rondo/train/adasum.hpp"
#include "rondo/train/adjoint.hpp"
#include "rondo/train/batch_norm.hpp"
#include "rondo/train/checkpoint.hpp"
#include "rondo/train/compressor.hpp"
#include "rondo/train/data_files.hpp"
#include "rondo/train/data_shards.hpp"
#include "rondo/train/folder.hpp"
#include "rondo/train/fusion.hpp"
#include "rondo/train/gradient_buckets.hpp"
#include "rondo/train/grouped_allgather.hpp"
#include "rondo/train/join.hpp"
#include "rondo/train/learning_rate.hpp"
#include "rondo/train/metrics.hpp"
#include "rondo/train/replicas.hpp"
#include "rondo/train/sharded_step.hpp"
#include "rondo/train/shuffle.hpp"
#include "rondo/train/sparse.hpp"
#include "rondo/train/top_k.hpp"
