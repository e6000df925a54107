"""JAX: each loop is one jitted `while_loop`, compiled before it is timed, whose input is donated."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .problems import Jacobi, LinearSystem
from .timing import Contenders, Tuning, Unavailable
from .xla_dump import loop_is_on_device

Arrays = tuple[Array, ...]

# The iterations in a trip of each unrolled tuning. On an H200, each of these is the best for some size or flag.
JACOBI_TRIPS = (8, 16)
CG_TRIPS = (2, 8)


def guarded_loop(goes_on: Callable[[Arrays], Array], iterate: Callable[[Arrays, Array | bool], Arrays], start: Arrays,
                 trip: int) -> Arrays:
    """Tests before every iteration, but loops once in `trip`. `iterate(state, False)` must keep the answer.

    A trip of 1 is the plain `while_loop`. More spreads the cost of looping, and spares XLA a copy of the grid.
    """
    def take_trip(state: Arrays) -> Arrays:
        for index in range(trip):
            state = iterate(state, index == 0 or goes_on(state))
        return state

    return tuple(lax.while_loop(goes_on, take_trip, start))


def jacobi_loop(trip: int, u: Array, tolerance: Array, cap: Array) -> Arrays:
    """Computing every cell and selecting is up to twice as fast as `u.at[1:-1, 1:-1].set`, as XLA fuses it all."""
    def iterate(state: Arrays, active: Array | bool) -> Arrays:
        old, done, _ = state
        padded = jnp.pad(old, 1)
        mean = 0.25 * (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:])
        inside = jnp.pad(jnp.ones_like(old[1:-1, 1:-1], bool), 1)
        new = jnp.where(inside & active, mean, old)
        return new, done + active, jnp.max(jnp.abs(new - old))

    start = (u, jnp.int32(0), jnp.float32(jnp.inf))
    return guarded_loop(lambda state: ~(state[2] < tolerance) & (state[1] < cap), iterate, start, trip)


def cg_cycle(trip: int, x: Array, done: Array, columns: Arrays, values: Arrays, b: Array, tolerance: Array,
             cap: Array) -> Arrays:
    """Iterates until the recurrence's residual is small. Also returns whether the true one calls for another cycle.

    The product is a gather over padded rows, which XLA fuses with its neighbours as it cannot a call of cuSPARSE.
    """
    def times(vector: Array) -> Array:
        terms = [line * vector.at[where].get(mode="promise_in_bounds") for where, line in zip(columns, values)]
        return sum(terms[1:], terms[0])

    def iterate(state: Arrays, active: Array | bool) -> Arrays:
        x, done, r, p, squares = state
        q = times(p)
        alpha = jnp.where(active, squares / jnp.sum(p * q), 0)
        r = r - alpha * q
        new_squares = jnp.sum(r * r)
        beta = jnp.where(active, new_squares / squares, 0)
        return x + alpha * p, done + active, r, r + beta * p, new_squares

    target = tolerance * tolerance * jnp.sum(b * b)
    r = b - times(x)
    x, done, *_ = guarded_loop(lambda state: (state[4] > target) & (state[1] < cap), iterate,
                               (x, done, r, r, jnp.sum(r * r)), trip)
    return x, done, (jnp.sum(jnp.square(b - times(x))) > target) & (done < cap)


class JaxPeer:
    def __init__(self, loops_on_device: bool) -> None:
        """XLA reads its flags once, so a process can have only one."""
        self.loops_on_device = loops_on_device
        self.flags = ("--xla_gpu_enable_command_buffer=+WHILE,+CONDITIONAL --xla_gpu_graph_min_graph_size=1"
                      if loops_on_device else "--xla_gpu_enable_command_buffer=-WHILE")
        os.environ["XLA_FLAGS"] = self.flags
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax.config.update("jax_enable_x64", True)
        # A program that came from the cache would have no dump.
        jax.config.update("jax_enable_compilation_cache", False)
        if jax.default_backend() != "gpu":
            raise Unavailable("it finds no GPU")

    def versions(self) -> dict[str, str]:
        return {"JAX": jax.__version__, f"XLA_FLAGS {'with' if self.loops_on_device else 'without'} WHILE": self.flags}

    def _compile(self, function: Callable[..., Arrays], *arguments: Array | Arrays) -> Callable[..., Arrays]:
        with tempfile.TemporaryDirectory() as folder:
            lowered = jax.jit(function, donate_argnums=0).lower(*arguments)
            compiled: Callable[..., Arrays] = lowered.compile({"xla_dump_to": folder})
            if loop_is_on_device(Path(folder)) != self.loops_on_device:
                raise RuntimeError(f"XLA_FLAGS={self.flags} did not take effect")
        return compiled

    def jacobi(self, problem: Jacobi) -> Contenders:
        start = jax.device_put(problem.start)
        limits = jax.device_put((np.float32(problem.tolerance), np.int32(problem.iterations)))

        def tuning(trip: int) -> Tuning:
            loop = self._compile(partial(jacobi_loop, trip), start, *limits)
            return tuning_from(start, lambda u: loop(u, *limits))

        return plain_and_unrolled(tuning, JACOBI_TRIPS)

    def cg(self, system: LinearSystem) -> Contenders:
        columns, values = system.padded_rows()
        zeros, none_done, *given = jax.device_put((
            np.zeros_like(system.b), np.int32(0), tuple(columns.astype(np.uint32)), tuple(values), system.b,
            np.float64(system.tolerance), np.int32(system.max_iterations)))

        def solve(cycle: Callable[..., Arrays], x: Array) -> Arrays:
            done, goes_on = none_done, True
            while goes_on:
                x, done, again = cycle(x, done, *given)
                goes_on = bool(again)
            return x, done

        def tuning(trip: int) -> Tuning:
            return tuning_from(zeros, partial(solve, self._compile(partial(cg_cycle, trip), zeros, none_done, *given)))

        return plain_and_unrolled(tuning, CG_TRIPS)


def plain_and_unrolled(make: Callable[[int], Tuning], trips: tuple[int, ...]) -> Contenders:
    """Compiling takes longer than most runs, so it is done side by side."""
    with ThreadPoolExecutor() as threads:
        plain, *unrolled = threads.map(make, (1, *trips))
    return [[plain], unrolled]


def tuning_from(start: Array, solve: Callable[[Array], Arrays]) -> Tuning:
    """`solve` uses up a copy of `start`, and returns the answer and its iterations first."""
    state: Arrays = ()

    def reset() -> None:
        nonlocal state
        state = ()
        state = (jax.device_put(start, may_alias=False).block_until_ready(),)

    def run() -> None:
        nonlocal state
        state = solve(state[0])
        state[0].block_until_ready()

    return Tuning(run, lambda: (np.asarray(state[0]), int(state[1])), reset)
