#include <Eigen/Core>

#include "adapters/grid_check.hpp"
#include "rondo/adapters/eigen.hpp"
#include "rondo/collectives.hpp"
#include "support/ranks.hpp"

static_assert(!rondo::tensor_like<decltype(Eigen::MatrixXd{} + Eigen::MatrixXd{})>);
static_assert(!rondo::tensor_like<decltype(Eigen::MatrixXd{}(Eigen::seq(0, 4, 2), Eigen::all))>);
static_assert(rondo::detail::lasting<Eigen::Ref<Eigen::MatrixXd>> &&
              !rondo::detail::lasting<Eigen::MatrixXd> &&
              !rondo::detail::lasting<Eigen::Ref<const Eigen::MatrixXd>>);

TEST_CASE("Eigen's matrices, maps and blocks pair up by index") {
  test::on_ranks({2, 3}, [](const test::communicator& comm) {
    Eigen::MatrixXd by_columns(3, 4);
    test::check_sum(comm, by_columns, [&](int i, int j) -> double& { return by_columns(i, j); });
    Eigen::Array<double, 3, 4, Eigen::RowMajor> by_rows;
    test::check_sum(comm, by_rows, [&](int i, int j) -> double& { return by_rows(i, j); });
    Eigen::Matrix<double, 4, 3> turned;
    test::check_sum(comm, turned.transpose(),
                    [&](int i, int j) -> double& { return turned(j, i); });
    std::vector<double> memory(64);
    Eigen::Map<Eigen::MatrixXd, 0, Eigen::Stride<9, 2>> map{memory.data(), 3, 4};
    test::check_sum(comm, map, [&](int i, int j) -> double& { return map(i, j); });

    Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(5, 6);
    test::check_sum(comm, whole.block(1, 2, 3, 4),
                    [&](int i, int j) -> double& { return whole(i + 1, j + 2); });
    test::expect(whole.sum() == whole.block(1, 2, 3, 4).sum(), "a write outside the block");
  });
}

TEST_CASE("Eigen's vectors have one axis") {
  test::on_ranks({2}, [](const test::communicator& comm) {
    const Eigen::Vector2i own{10 * comm.rank(), 10 * comm.rank() + 1};
    Eigen::MatrixXi table = Eigen::MatrixXi::Zero(3, 4);
    rondo::allgather(comm, own, table.row(1));
    test::expect(table.row(1) == Eigen::RowVector4i{0, 1, 10, 11} && table.sum() == 22);

    std::vector<int> plain{7, 8, 9};
    comm.rank() == 0 ? rondo::broadcast(comm, plain, 0)
                     : rondo::broadcast(comm, table.diagonal(), 0);
    test::expect(comm.rank() == 0 || table.diagonal() == Eigen::Vector3i{7, 8, 9});
    Eigen::VectorXi empty;
    rondo::allreduce(comm, empty.head(0), rondo::sum);
  });
}

TEST_CASE("an Eigen vector's view has the elements that Eigen gives") {
  const auto is_seen_right = []<rondo::tensor_like Vector>(Vector&& vector) {
    const auto seen = rondo::view(vector);
    for (Eigen::Index i = 0; i < vector.size(); ++i) {
      if (seen[i] != std::as_const(vector)(i)) return false;
    }
    return seen.size() == vector.size();
  };
  Eigen::MatrixXcd complex = Eigen::MatrixXcd::Random(4, 4);
  CHECK(is_seen_right(complex.real().diagonal()));
  CHECK(is_seen_right(complex.imag().diagonal(1).transpose().array()));
  CHECK(is_seen_right(complex.col(1).imag()));
  CHECK(is_seen_right(complex.row(1).real()));
  CHECK(is_seen_right(complex.diagonal().imag()));
  const Eigen::VectorXd memory = Eigen::VectorXd::Random(64);
  const Eigen::Map<const Eigen::MatrixXd, 0, Eigen::Stride<9, 2>> map{memory.data(), 3, 4};
  CHECK(is_seen_right(map.diagonal()));
  CHECK(is_seen_right(map.diagonal().transpose()));
  CHECK(is_seen_right(map.row(1).tail(3).transpose()));

  const Eigen::MatrixBase<Eigen::VectorXd>& generic = memory;
  CHECK(is_seen_right(generic));
}
