// Copies tiles through cub::BlockLoad and cub::BlockStore: the first `valid` items of each.
// Launch:  exactly THREADS threads a block, in whole warps for the two warp algorithms, and any
//          1-D grid; blocks stride over the tiles.
// Limit:   memory bandwidth, if a warp's accesses are coalesced. The direct algorithm's aren't.
// Check:   the bytes that arrive, those that mustn't be touched, and a checksum, which shows that
//          each thread held the items that it should, also where they are then discarded.
#include <cub/block/block_load.cuh>
#include <cub/block/block_store.cuh>
#include <cub/iterator/cache_modified_input_iterator.cuh>
#include <cub/iterator/cache_modified_output_iterator.cuh>

// Neither has padding, which a copy may leave out.
struct Mixed {
  long long wide;
  int middle;
  short narrow;
  char first, second;
};

struct Large {
  double values[5];
};

template <class T> struct Discarding {
  typedef cuda::std::random_access_iterator_tag iterator_category;
  typedef T value_type;
  typedef long difference_type;
  typedef void pointer;
  typedef void reference;
  __device__ Discarding operator+(long) const { return {}; }
  __device__ Discarding operator[](long) const { return {}; }
  __device__ Discarding operator*() const { return {}; }
  __device__ void operator=(const T &) const {}
};

enum Access { POINTER, CACHE_MODIFIED, DISCARDING };

template <Access ACCESS, class T> __device__ auto reader(const T *items) {
  if constexpr (ACCESS == CACHE_MODIFIED)
    return cub::CacheModifiedInputIterator<cub::LOAD_CG, T>(items);
  else
    return items;
}

template <Access ACCESS, class T> __device__ auto writer(T *items) {
  if constexpr (ACCESS == CACHE_MODIFIED)
    return cub::CacheModifiedOutputIterator<cub::STORE_CG, T>(items);
  else if constexpr (ACCESS == DISCARDING)
    return Discarding<T>();
  else
    return items;
}

template <class T, int THREADS, int ITEMS, cub::BlockLoadAlgorithm LOAD,
          cub::BlockStoreAlgorithm STORE, Access ACCESS>
__global__ void __launch_bounds__(THREADS)
    copy_tiles(void *out, const void *in, int tiles, int valid, unsigned *checksum) {
  typedef cub::BlockLoad<T, THREADS, ITEMS, LOAD> Load;
  typedef cub::BlockStore<T, THREADS, ITEMS, STORE> Store;
  __shared__ union {
    typename Load::TempStorage load;
    typename Store::TempStorage store;
  } scratch;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    size_t first = (size_t)tile * THREADS * ITEMS;
    auto from = reader<ACCESS>((const T *)in + first);
    auto to = writer<ACCESS>((T *)out + first);
    T items[ITEMS];
    if (valid == THREADS * ITEMS)
      Load(scratch.load).Load(from, items);
    else
      Load(scratch.load).Load(from, items, valid);
    if (checksum) {
      unsigned sum = 0;
#pragma unroll
      for (int k = 0, place = threadIdx.x * ITEMS; k < ITEMS; k++, place++)
        sum += place < valid ? (place + 1) * reinterpret_cast<unsigned char &>(items[k]) : 0;
      atomicAdd(checksum, sum);
    }
    __syncthreads();
    if (valid == THREADS * ITEMS)
      Store(scratch.store).Store(to, items);
    else
      Store(scratch.store).Store(to, items, valid);
    __syncthreads();
  }
}
