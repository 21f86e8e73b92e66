/* Plain MPI programs for scenarios_test.py, which finds their lines by the comments. */

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(holds) \
  if (!(holds)) printf("line %d is not so\n", __LINE__), fflush(stdout), abort()

static int rank, size, in[1000], out[1000];
static MPI_Comm world;
static MPI_Request request;

static MPI_Comm make_ring(void) {
  MPI_Comm ring;
  MPI_Cart_create(world, 1, &size, (int[]){1}, 0, &ring);
  return ring;
}

static void skips_the_last(void) {
  if (rank == 0) MPI_Bcast(in, 4, MPI_INT, 0, world); /* the unmatched broadcast */
}

static void skips_on_a_split(void) {
  MPI_Comm part;
  MPI_Comm_split(world, 0, 0, &part);
  if (rank == 0) MPI_Barrier(part); /* the skipped barrier */
  MPI_Comm_free(&part);             /* the free */
}

static void splits_alone(void) {
  MPI_Comm part;
  if (rank == 0) MPI_Comm_split(world, 0, 0, &part); /* the lone split */
  MPI_Barrier(world);
}

static void bad_root(void) {
  MPI_Bcast(in, 4, MPI_INT, rank == 1 ? 9 : 0, world); /* the bad root */
}

static void wrong_request(void) {
  MPI_Ibcast(in, rank == 0 ? 8 : 4, MPI_INT, 0, world, &request); /* the wrong request */
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void wrong_later_request(void) {
  for (int i = 0; i < 5; ++i) {
    /* the later request */
    MPI_Iallreduce(in, out, 4, MPI_INT, i == 4 && rank == 1 ? MPI_MAX : MPI_SUM, world, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void wrong_neighbours(void) {
  /* the wrong neighbours */
  MPI_Neighbor_alltoall(in, 2 + rank, MPI_INT, out, 2 + rank, MPI_INT, make_ring());
}

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION == 4
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

static void persistent(MPI_Op op) {
  /* the persistent call */
  MPI_Allreduce_init(in, out, 4, MPI_INT, op, world, MPI_INFO_NULL, &request);
  for (int i = 0; i < 3; ++i) {
    in[0] = i;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(op != MPI_SUM || out[0] == i * size);
  }
  MPI_Request_free(&request);
}

static void wrong_persistent(void) { persistent(rank == 0 ? MPI_SUM : MPI_MIN); }

static void on_error(MPI_Comm* comm, int* code, ...) {
  printf(*comm == world && *code == MPI_ERR_OP ? "handled\n" : "misled\n");
}

static void own_handler(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(world, handler);
  in[0] = out[0] = 1;
  EXPECT(MPI_Allreduce(in, out, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_PROD, world) == MPI_ERR_OP);
  EXPECT(out[0] == 1 && MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world) == MPI_SUCCESS &&
         out[0] == size);
}

static void stalls(void) {
  if (rank == 0) MPI_Barrier(world);                                       /* the stalled barrier */
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 2, 7, world, MPI_STATUS_IGNORE); /* the stalled receive */
  if (rank != 2) return;
  MPI_Irecv(in, 1, MPI_INT, 0, 8, world, &request); /* the open receive */
  MPI_Wait(&request, MPI_STATUS_IGNORE);            /* the stalled wait */
}

static void late_sender(void) {
  if (rank == 0) MPI_Recv(in, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE); /* the patient receive */
  if (rank != 1) return;
  usleep(1200000);
  MPI_Send(in, 1, MPI_INT, 0, 0, world);
}

static void sender_finalizes(void) {
  if (rank == 0) MPI_Recv(in, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE); /* the vain receive */
}

static void late_finalize(void) { usleep(rank * 1200000); }

static void messages(void) {
  const int next = (rank + 1) % size, last = (rank + size - 1) % size;
  MPI_Request both[2];
  MPI_Message message;
  MPI_Status status;
  MPI_Comm own;
  int count, which[2];
  in[0] = rank;
  MPI_Sendrecv(in, 1, MPI_INT, next, 3, out, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world,
               &status);
  MPI_Get_count(&status, MPI_INT, &count);
  EXPECT(out[0] == last && status.MPI_SOURCE == last && status.MPI_TAG == 3 && count == 1);
  MPI_Sendrecv(in, 1, MPI_INT, MPI_PROC_NULL, 3, out, 1, MPI_INT, MPI_PROC_NULL, 3, world, &status);
  EXPECT(status.MPI_SOURCE == MPI_PROC_NULL);
  MPI_Sendrecv_replace(in, 1000, MPI_INT, next, 4, last, 4, world, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  EXPECT(in[0] == last && count == 1000);
  MPI_Issend(in, 2, MPI_INT, next, 5, world, &both[0]);
  MPI_Probe(last, 5, world, &status);
  MPI_Mprobe(last, 5, world, &message, &status);
  MPI_Imrecv(out, 2, MPI_INT, &message, &both[1]);
  MPI_Waitany(2, both, which, &status);
  MPI_Waitsome(2, both, &count, which, MPI_STATUSES_IGNORE);
  EXPECT(count == 1 && both[0] == MPI_REQUEST_NULL && both[1] == MPI_REQUEST_NULL);
  MPI_Waitsome(2, both, &count, which, MPI_STATUSES_IGNORE);
  EXPECT(count == MPI_UNDEFINED);

  MPI_Comm_dup(world, &own);
  MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
  MPI_Isend(in, 2, MPI_INT, next, 6, own, &request);
  MPI_Error_class(MPI_Recv(out, 1, MPI_INT, last, 6, own, &status), &count);
  EXPECT(count == MPI_ERR_TRUNCATE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void declined(void) {
  MPI_Comm half, across;
  MPI_Request many[600];
  in[0] = in[1] = rank;
  MPI_Comm_split(world, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, world, 1 - rank % 2, 0, &across);
  MPI_Allreduce(in, out, 1, MPI_INT, MPI_MAX, across);
  EXPECT(out[0] == 1 - rank);
  MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, make_ring());
  EXPECT(out[0] == 1 - rank && out[1] == 1 - rank);
  persistent(MPI_SUM);
  /* One rank starts them all before the other starts any. */
  if (rank == 1) MPI_Recv(out, 0, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE);
  for (int i = 0; i < 600; ++i)
    out[i] = i * rank, MPI_Ibcast(out + i, 1, MPI_INT, 1, world, many + i);
  if (rank == 0) MPI_Send(out, 0, MPI_INT, 1, 0, world);
  MPI_Waitall(600, many, MPI_STATUSES_IGNORE);
  EXPECT(out[599] == 599);
}

/* The driver's stand-in calls this array a GPU's, so MPI can still read it. */
int on_device[4];

static void device_data(void) {
  int* const data = rank == 1 ? on_device : in;
  data[0] = rank + 1;
  MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, world);
  EXPECT(data[0] == size * (size + 1) / 2);
  data[1] = rank + 5;
  MPI_Bcast(data + 1, 1, MPI_INT, 0, world);
  EXPECT(data[1] == 5);
  MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, world);
}

/* MPICH and Open MPI alone hang in this, though it is legal. */
static void nothing(void) {
  MPI_Datatype empty;
  MPI_Type_contiguous(0, MPI_FLOAT, &empty);
  MPI_Type_commit(&empty);
  MPI_Allgather(NULL, 3 * rank, rank ? empty : MPI_INT, NULL, 3 * rank, rank ? empty : MPI_CHAR,
                world);
  MPI_Bcast(NULL, rank, rank ? empty : MPI_DOUBLE, 0, world);
  MPI_Type_free(&empty);
}

static void twin_neighbours(void) {
  const MPI_Comm ring = make_ring();
  for (int i = 0; i < 3; ++i) {
    MPI_Neighbor_alltoall((int[]){10, 11}, 1, MPI_INT, out, 1, MPI_INT, ring);
    PMPI_Neighbor_alltoall((int[]){10, 11}, 1, MPI_INT, in, 1, MPI_INT, ring);
    EXPECT(out[0] == in[0] && out[1] == in[1]);
  }
}

static int meet(MPI_Comm comm, int key, void* value, void* state) {
  MPI_Barrier(comm);
  return comm == MPI_COMM_SELF && rank == 0 ? MPI_Barrier(world) : MPI_SUCCESS;
}

static void callbacks(void) {
  MPI_Comm first, second;
  int key, done = 0;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, meet, &key, NULL);
  MPI_Comm_dup(world, &first);
  MPI_Comm_set_attr(first, key, NULL);
  MPI_Comm_dup(first, &second);
  MPI_Comm_free(&second);
  MPI_Comm_free(&first);
  usleep(rank * 100000);
  MPI_Ibcast(in, 1, MPI_INT, 0, world, &request);
  while (!done) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  EXPECT(done);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 1) MPI_Barrier(world);
}

static void sums(void) {
  const double terms[] = {1e16, 1, -1e16, 1};
  double total;
  MPI_Allreduce(&terms[rank], &total, 1, MPI_DOUBLE, MPI_SUM, world);
  EXPECT(total == 2);
  MPI_Reduce(&terms[3 - rank], &total, 1, MPI_DOUBLE, MPI_SUM, 2, world);
  EXPECT(total == 2);
}

static void* on_a_thread(void* given) {
  for (int i = 0; i < 50; ++i) {
    MPI_Comm own;
    MPI_Request started;
    int total = i;
    MPI_Comm_dup(*(MPI_Comm*)given, &own);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, own);
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, own, &started);
    MPI_Wait(&started, MPI_STATUS_IGNORE);
    EXPECT(total == i * size * size);
    MPI_Comm_free(&own);
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[3];
  MPI_Comm own[3];
  for (int i = 0; i < 3; ++i) MPI_Comm_dup(world, own + i);
  for (int i = 0; i < 3; ++i) pthread_create(all + i, NULL, on_a_thread, own + i);
  for (int i = 0; i < 3; ++i) pthread_join(all[i], NULL);
}

static long allocations;
void* __libc_malloc(size_t);
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's differs
void* malloc(size_t bytes) { return ++allocations, __libc_malloc(bytes); }

static void allocates(void) {
  MPI_Datatype strided;
  MPI_Type_vector(50, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  long before = 0;
  for (int i = 0; i < 4000; ++i) {
    const int n = i % 400 + 1;
    if (i == 2000) before = allocations;
    MPI_Allreduce(in, out, n, MPI_INT, MPI_SUM, world);
    MPI_Bcast(in, n, MPI_INT, i % 2, world);
    MPI_Allgatherv(in, n, MPI_INT, out, (int[]){n, n}, (int[]){500, 0}, MPI_INT, world);
    MPI_Alltoall(in, 1, strided, out, 50, MPI_INT, world);
  }
  MPI_Type_free(&strided);
  printf("%ld allocations\n", allocations - before);
}

static void large_counts(void) {
#if MPI_VERSION >= 4
  const MPI_Count counts[] = {2, 1};
  const MPI_Aint starts[] = {1, 0};
  MPI_Datatype pair;
  MPI_Type_contiguous_c(2, MPI_INT, &pair);
  MPI_Type_commit(&pair);
  in[0] = in[1] = rank + 1;
  rank == 0 ? MPI_Allgatherv_c(in, 1, pair, out, counts, starts, MPI_INT, world)
            : MPI_Allgatherv(in, 1, MPI_INT, out, (int[]){2, 1}, (int[]){1, 0}, MPI_INT, world);
  EXPECT(out[0] == 2 && out[1] == 1 && out[2] == 1);
#endif
  /* More than 2 GiB, of which only the ends are ever touched on the root. */
  const size_t bytes = (size_t)2049 << 20;
  char* const data = calloc(bytes, 1);
  MPI_Datatype mebibyte;
  MPI_Type_contiguous(1 << 20, MPI_CHAR, &mebibyte);
  MPI_Type_commit(&mebibyte);
  if (rank == 0) data[0] = data[bytes - 1] = 7;
  MPI_Bcast(data, 2049, mebibyte, 0, world);
  EXPECT(data[0] == 7 && data[bytes - 1] == 7);
}

/* One call is made again and again from one place, while what its arguments point to changes. */
static void repeats(void) {
  MPI_Comm reversed;
  MPI_Comm_split(world, 0, -rank, &reversed);
  int counts[2];
  int starts[2];
  for (int turn = 0; turn < 24; ++turn) {
    const int is_reversed = turn / 2 % 2;
    const int count = 1 + turn / 4 % 2;
    const int width = turn < 16 ? 1 : turn - 14;
    counts[0] = counts[1] = count;
    starts[0] = 0;
    starts[1] = 2 + turn % 2;
    MPI_Datatype type = MPI_INT;
    if (width > 1) MPI_Type_contiguous(width, MPI_INT, &type), MPI_Type_commit(&type);
    for (int i = 0; i < 100; ++i) in[i] = 1000 * turn + 100 * rank + i, out[i] = -1;
    MPI_Allgatherv(in, count, type, out, counts, starts, type, is_reversed ? reversed : world);
    for (int i = 0; i < count * width; ++i) {
      EXPECT(out[i] == 1000 * turn + 100 * is_reversed + i);
      EXPECT(out[starts[1] * width + i] == 1000 * turn + 100 * !is_reversed + i);
    }
    const int end = (starts[1] + count) * width;
    EXPECT(out[end] == -1);
    if (width > 1) MPI_Type_free(&type);
  }
  MPI_Comm_free(&reversed);
}

int main(int argc, char** argv) {
#define SCENARIO(name) {#name, name}
  const struct {
    const char* name;
    void (*run)(void);
  } all[] = {SCENARIO(skips_the_last),   SCENARIO(skips_on_a_split), SCENARIO(splits_alone),
             SCENARIO(bad_root),         SCENARIO(wrong_request),    SCENARIO(wrong_later_request),
             SCENARIO(wrong_neighbours), SCENARIO(wrong_persistent), SCENARIO(own_handler),
             SCENARIO(stalls),           SCENARIO(late_sender),      SCENARIO(sender_finalizes),
             SCENARIO(late_finalize),    SCENARIO(messages),         SCENARIO(declined),
             SCENARIO(device_data),      SCENARIO(nothing),          SCENARIO(sums),
             SCENARIO(repeats),          SCENARIO(twin_neighbours),  SCENARIO(callbacks),
             SCENARIO(threads),          SCENARIO(allocates),        SCENARIO(large_counts)};
  int level;
  MPI_Init_thread(&argc, &argv,
                  strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  size_t which = 0;
  while (strcmp(all[which].name, argv[1]) != 0) ++which;
  all[which].run();
  MPI_Finalize(); /* the end */
  printf("done\n");
  return 0;
}
