"""CuPy: host loops over fused element-wise kernels, which allocate nothing and read back once an iteration."""

import cupy as cp
import cupy.cublas
import numpy as np
from cupy import ndarray as Array

from .problems import Jacobi, LinearSystem
from .timing import Contenders, Tuning, Unavailable

# Floats that are not negative are in the order of their bits. An iteration adds to one slot and clears the other,
# which is faster than storing the changes for cupy.max.
relax = cp.ElementwiseKernel("raw float32 old, int32 side, int32 slot", "float32 relaxed, raw float32 largest", """
    const int cell = i, x = cell % side;
    const bool inside = x > 0 && x < side - 1 && cell > side && cell < side * (side - 1);
    const float centre = old[cell];
    const float mean = inside ? 0.25f * (old[cell - side] + old[cell + side] + old[cell - 1] + old[cell + 1]) : centre;
    const float change = fabsf(mean - centre);
    relaxed = mean;
    if (cell == 0) largest[1 - slot] = 0;
    if (change > largest[slot]) atomicMax((unsigned*)&largest[slot], __float_as_uint(change));
""", "relax")

multiply = cp.ElementwiseKernel(
    "int32 begin, int32 end, raw int32 columns, raw float64 values, raw float64 x", "float64 y", """
    double sum = 0;
    for (int entry = begin; entry < end; ++entry) sum += values[entry] * x[columns[entry]];
    y = sum;
""", "csr_product")
advance = cp.ElementwiseKernel(
    "float64 squares, raw float64 curvature, float64 p, float64 q", "float64 x, float64 r",
    "const double alpha = squares / curvature[0]; x += alpha * p; r -= alpha * q;", "advance")
turn = cp.ElementwiseKernel("float64 beta, float64 r", "float64 p", "p = r + beta * p;", "turn")


def wait() -> None:
    cp.cuda.get_current_stream().synchronize()


class CupyPeer:
    def __init__(self) -> None:
        if not cp.cuda.is_available():
            raise Unavailable("it finds no GPU")

    def versions(self) -> dict[str, str]:
        return {"CuPy": cp.__version__}

    def jacobi(self, problem: Jacobi) -> Contenders:
        side = len(problem.start)
        start = cp.asarray(problem.start.ravel())
        fields = (cp.empty_like(start), cp.empty_like(start))
        largest = cp.empty(2, cp.float32)
        done = 0

        def reset() -> None:
            cp.copyto(fields[0], start)
            largest.fill(0)
            wait()

        def run() -> None:
            nonlocal done
            for done in range(1, problem.iterations + 1):
                slot = done % 2
                relax(fields[1 - slot], side, slot, fields[slot], largest)
                if largest.get()[slot] < problem.tolerance:
                    break

        return [[Tuning(run, lambda: (fields[done % 2].get().reshape(side, side), done), reset)]]

    def cg(self, system: LinearSystem) -> Contenders:
        offsets, columns, values, b = map(cp.asarray, (system.offsets, system.columns, system.values, system.b))
        matrix = (offsets[:-1], offsets[1:], columns, values)
        x, r, p, q = (cp.empty_like(b) for _ in range(4))
        curvature, total = cp.empty(1), np.empty(1)
        done = 0

        def squares_of(vector: Array) -> float:
            cupy.cublas.dot(vector, vector, out=total)
            return float(total.item())

        def reset() -> None:
            x.fill(0)
            wait()

        def run() -> None:
            nonlocal done
            done = 0
            target = system.tolerance**2 * squares_of(b)
            while True:
                cp.subtract(b, multiply(*matrix, x, q), out=r)
                squares = squares_of(r)
                if not (squares > target and done < system.max_iterations):
                    return
                cp.copyto(p, r)
                while squares > target and done < system.max_iterations:
                    multiply(*matrix, p, q)
                    cupy.cublas.dot(p, q, out=curvature)
                    advance(squares, curvature, p, q, x, r)
                    previous, squares = squares, squares_of(r)
                    turn(squares / previous, r, p)
                    done += 1

        return [[Tuning(run, lambda: (x.get(), done), reset)]]
