"""How long each solver would take.

The times are seconds of one core, measured with OpenBLAS and SciPy. Only their ratios matter. They are fixed here,
and not timed anew, so that the same data always takes the same solver.
"""

from ...core import krylov
from ...core.eigen import is_few
from ...immutable import immutable
from ..reducers import Profile

MULTIPLY_ADD = 2.8e-11  # in a dense product. A matrix times its own transpose takes half as many.
THIN_MULTIPLY_ADD = 5.6e-11  # with only a few vectors
SPARSE_MULTIPLY_ADD = 2.8e-10
SPARSE_PAIR = 2e-9  # of cells in one row, for a sparse matrix times its own transpose
CELL = 5e-10  # to visit one in memory
READ_BYTE = 2e-10  # from a file or from scratch space
WRITE_BYTE = 1e-9
REGROUP_CELL = 4e-9  # to cut rows into blocks of features, and centre those twice
SOME_PAIRS, ALL_PAIRS = 6e-11, 2e-10  # of a symmetric matrix, for each cubed unit of its width


@immutable
class Costs:
    profile: Profile
    count: int | None
    in_memory: bool
    float32: bool
    standardize: bool

    @property
    def _shape(self) -> tuple[int, int]:
        return self.profile.moments.n_rows, len(self.profile.moments.anchor)

    @property
    def _is_sparse(self) -> bool:
        return 2 * self.profile.n_cells < self._shape[0] * self._shape[1]

    @property
    def _reading(self) -> float:
        return self.profile.n_cells * CELL + (0 if self.in_memory else self.profile.n_bytes * READ_BYTE)

    def _square(self, size: int, length: int, is_exact_in_float32: bool) -> float:
        """The product that gives a size x size matrix."""
        return size * size * length * MULTIPLY_ADD / (4 if self.float32 or is_exact_in_float32 else 2)

    def _eigenpairs(self, size: int) -> float:
        return size**3 * (SOME_PAIRS if self.count and is_few(self.count, size) else ALL_PAIRS)

    def covariance(self) -> float:
        n_rows, width = self._shape
        product = self._square(width, n_rows, self.profile.has_small_integers)
        return self._reading + min(product, self.profile.n_cells**2 / n_rows * SPARSE_PAIR) + self._eigenpairs(width)

    def gram(self) -> float:
        n_rows, width = self._shape
        product = self._square(n_rows, width, self.profile.has_small_integers and not self.standardize)
        regrouping = n_rows * width * REGROUP_CELL + (0 if self.in_memory else self.profile.n_bytes * WRITE_BYTE)
        return 4 * self._reading + regrouping + product + self._eigenpairs(n_rows)

    @property
    def krylov_block(self) -> int:
        smallest = krylov.SPARSE_BLOCK if self._is_sparse else krylov.DENSE_BLOCK if self.in_memory else None
        return krylov.block_size(self.count or 1, smallest)

    def krylov_pass(self) -> float:
        each = SPARSE_MULTIPLY_ADD if self._is_sparse else THIN_MULTIPLY_ADD / (2 if self.float32 else 1)
        orthogonalizing = 2000 * self._shape[1] * MULTIPLY_ADD
        return self._reading + self.krylov_block * (2 * self.profile.n_cells * each + orthogonalizing)

    def krylov_at_best(self) -> float:
        """Where the k-th eigenvalue stands clear of the noise."""
        whole_blocks = ((self.count or 1) + krylov.OVERSAMPLING) / self.krylov_block
        return self.krylov_pass() * krylov.EASY_PASSES * whole_blocks**0.5
