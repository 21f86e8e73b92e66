// The customization point, shown on Eigen's matrices.

#include <Eigen/Core>

#include "support/ranks.hpp"

template <class Matrix>
  requires std::derived_from<Matrix, Eigen::DenseBase<Matrix>>
struct rondo::adapter<Matrix> {
  static constexpr bool borrowed = !std::derived_from<Matrix, Eigen::PlainObjectBase<Matrix>>;
  static auto view(auto& m) {
    return rondo::view(m.data(), {m.rows(), m.cols()}, {m.rowStride(), m.colStride()});
  }
};

TEST_CASE("adapted Eigen matrices pair up by index, whatever their storage order") {
  test::on_ranks({2}, [](const test::communicator& comm) {
    const Eigen::MatrixXd base = Eigen::VectorXd::LinSpaced(12, 0, 11).reshaped(3, 4);
    Eigen::MatrixXd by_columns = base;
    Eigen::Matrix<double, 3, 4, Eigen::RowMajor> by_rows = 100 * base;
    comm.rank() == 0 ? rondo::allreduce(comm, by_columns, rondo::sum)
                     : rondo::allreduce(comm, by_rows, rondo::sum);
    test::expect(comm.rank() == 0 ? by_columns == 101 * base : by_rows == 101 * base);

    Eigen::MatrixXd target = Eigen::MatrixXd::Zero(5, 5);
    rondo::allreduce(comm, base, target.block(1, 1, 3, 4), rondo::sum);
    test::expect(target.block(1, 1, 3, 4) == 2 * base && target.sum() == 2 * base.sum());
  });
}
