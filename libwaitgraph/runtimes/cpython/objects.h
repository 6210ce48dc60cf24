// Reads Python objects. Any address may be garbage: the answer is then empty, or null.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libwaitgraph/runtimes/cpython/layouts.h"
#include "libwaitgraph/runtimes/runtime.h"

namespace waitgraph::cpython {

// Looks in the module's file for what a core has left out.
std::string ReadConstant(const Scene& scene, Address address, size_t size);

class Objects {
 public:
  struct Entry {
    Address key;
    Address value;
  };
  struct Method {
    std::string name;
    Address self{};
  };

  Objects(Scene scene, const Layout& layout) : scene_(std::move(scene)), layout_(layout) {}

  const Scene& scene() const { return scene_; }
  const Layout& layout() const { return layout_; }

  Address Pointer(Address at) const { return scene_.memory.Read<Address>(at).value_or(Address{}); }

  std::string TypeName(Address object);

  // Whether that is its type, or one of its type's bases.
  bool IsA(Address object, std::string_view type_name);

  // As UTF-8.
  std::string Text(Address string);
  std::string Bytes(Address bytes);
  std::vector<Address> Items(Address tuple);

  // Of a dict whose keys are all strings.
  std::vector<Entry> Entries(Address dict);

  // Of a module, or of an instance of a class that is written in Python.
  std::vector<Entry> Attributes(Address object);
  Address Attribute(Address object, std::string_view name);

  // `self` is null if it is no bound method.
  Method AsMethod(Address object);

 private:
  struct Type {
    std::string name;
    uint64_t flags = 0;
    Address base{};
  };

  const Type& TypeAt(Address type);
  const Type& TypeOf(Address object);
  std::string CString(Address address) const;
  std::vector<Entry> ReadEntries(Address keys, Address values) const;
  Address SeparateValues(Address instance);

  Scene scene_;
  Layout layout_;
  std::map<Address, Type> types_;
};

}  // namespace waitgraph::cpython
