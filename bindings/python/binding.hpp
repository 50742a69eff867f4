// What the parts of cudasift._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <mutex>
#include <type_traits>

#include "cudasift/sift.hpp"
#include "host/interrupt.hpp"
#include "host/table.hpp"

namespace cudasift::python {

namespace nb = nanobind;

// Addresses and streams are integers on the Python side.
using Address = std::uintptr_t;
using Array = nb::ndarray<nb::ro>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class T>
const T* At(Address address) {
  return reinterpret_cast<const T*>(address);
}
inline Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline Stream ToStream(Address stream) { return reinterpret_cast<Stream>(stream); }

// Without the GIL, two threads could enter one worker.
template <class Worker>
struct Shared {
  template <class... Arguments>
  explicit Shared(const Arguments&... arguments) : worker(arguments...) {}
  Worker worker;
  std::mutex mutex;
};

inline void RaisePendingSignal() {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// A fork in another thread waits while one of these lives. Make it without the GIL.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();
};

// nanobind's own conversion of a returned object ends the process if its register of objects cannot grow.
// This way raises MemoryError, which matters for results: a program may hold millions.
template <class Value>
auto Returned(Value value) {
  if constexpr (std::is_base_of_v<Result, Value>) {
    nb::object object = nb::inst_alloc(nb::type<Value>());
    new (nb::inst_ptr<Value>(object)) Value(std::move(value));
    nb::inst_mark_ready(object);
    return object;
  } else {
    return value;
  }
}

template <class R, class = std::enable_if_t<std::is_base_of_v<Result, R>>>
nb::list Returned(std::vector<R> results) {
  nb::list list;
  for (R& result : results) list.append(Returned(std::move(result)));
  return list;
}

template <class Worker, class Work>
auto Locked(Shared<Worker>& shared, const Work& work) {
  const auto call = [&] {
    const nb::gil_scoped_release unlocked;
    const NoFork whole;
    // A thread's first throw allocates, and glibc ends the process if that fails. This allocates in time.
    [[maybe_unused]] const volatile int thrown = std::uncaught_exceptions();
    const std::lock_guard lock(shared.mutex);
    const Interruptible interruptible(RaisePendingSignal);
    return work(shared.worker);
  };
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
  } else {
    return Returned(call());
  }
}

// The stream that PyTorch or CuPy is capturing in this thread, on that GPU; or null.
Stream CapturedStream(Device device);

// Such a capture takes the work, whichever stream the worker has otherwise.
template <class Worker, class Work>
auto With(Shared<Worker>& shared, const Work& work) {
  Stream captured = CapturedStream(shared.worker.GetDevice());
  return Locked(shared, [&](Worker& worker) {
    if (captured == nullptr) return work(worker);
    Stream usual = worker.GetStream();
    worker.SetStream(captured);
    const struct Restorer {
      ~Restorer() {
        try {
          worker.SetStream(stream);
        } catch (const Error&) {
          return;  // a broken device fails its next call too
        }
      }
      Worker& worker;
      Stream stream;
    } restorer{worker, usual};
    return work(worker);
  });
}

template <class Worker>
nb::class_<Shared<Worker>> BindWorker(nb::module_& module, const char* name) {
  return nb::class_<Shared<Worker>>(module, name)
      .def("get_stream",
           [](Shared<Worker>& self) {
             return Locked(self, [](Worker& w) { return AddressOf(w.GetStream()); });
           })
      .def("set_stream", [](Shared<Worker>& self, Address stream) {
        Locked(self, [&](Worker& w) { w.SetStream(ToStream(stream)); });
      });
}

inline detail::Table* TableOf(const Result& result) { return detail::Access::Peek(result); }

// Each result gives the addresses of its arrays, on the host or on its GPU.
template <class R, class Addresses>
nb::class_<R> BindResult(nb::module_& module, const char* name, Addresses addresses) {
  return nb::class_<R>(module, name)
      .def("gpu", [](const R& self) { return self.GetDevice().Index(); })
      .def("size", &R::Size, Unlocked())
      .def("order_before", [](const R& self, Address stream) { self.OrderBefore(ToStream(stream)); })
      .def("in_graph", [](const R& self) { return TableOf(self) && TableOf(self)->Owner().InGraph(); })
      .def("capacity", [](const R& self) { return TableOf(self) ? TableOf(self)->Shape().capacity : 0; })
      .def("size_address",
           [](const R& self) {
             return TableOf(self) ? AddressOf(&TableOf(self)->Summaries().resident->rows) : 0;
           })
      .def(
          "await_readers",
          [](const R& self) {
            if (TableOf(self)) TableOf(self)->Owner().AwaitReaders();
          },
          Unlocked())
      .def("addresses", addresses, Unlocked());
}

void WatchForks();
void BindCollection(nb::module_& module);
void BindImageMatching(nb::module_& module);
void BindGeometry(nb::module_& module, nb::class_<Shared<Matcher>>& matcher);
void BindCommands(nb::module_& module);
void BindRay(nb::module_& module);
void BindMatching(nb::module_& module);
void BindSimilarity(nb::module_& module);
void BindTracking(nb::module_& module);
void BindOpenCv(nb::module_& module);

}  // namespace cudasift::python
