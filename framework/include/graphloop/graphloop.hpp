// Includes the whole framework. A plain C++ file can use all of it, except the steps that compile a kernel.
#pragma once

#include <graphloop/arguments.hpp>
#include <graphloop/array.hpp>
#include <graphloop/condition.hpp>
#include <graphloop/context.hpp>
#include <graphloop/count.hpp>
#include <graphloop/double_buffer.hpp>
#include <graphloop/error.hpp>
#include <graphloop/history.hpp>
#include <graphloop/kernel.hpp>
#include <graphloop/live_grid.hpp>
#include <graphloop/loop.hpp>
#include <graphloop/memory_resource.hpp>
#include <graphloop/program.hpp>
#include <graphloop/range.hpp>
#include <graphloop/reduction.hpp>
#include <graphloop/report.hpp>
#include <graphloop/scalar.hpp>
#include <graphloop/sequence.hpp>
#include <graphloop/stop_reason.hpp>
#include <graphloop/types.hpp>
#include <graphloop/view.hpp>
