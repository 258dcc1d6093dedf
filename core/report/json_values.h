// Turns the results' plain values into JSON and back. A struct takes part by having a `fields`
// function (json_fields.h), and a variant by having a `tag` for each of its alternatives.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <nlohmann/json.hpp>
#include <ranges>
#include <variant>

#include "core/base/enum_names.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/graph/quantization.h"
#include "core/graph/setting.h"
#include "core/results/repair.h"

namespace twinlens {

// The JSON that is written keeps its keys in order.
using WrittenJson = nlohmann::ordered_json;

// Reads an integer only from an integer. The library would cast any real number, which is undefined
// for a huge one.
template <typename T, typename = void>
struct StrictCounts : nlohmann::adl_serializer<T> {};

template <std::integral T>
  requires(!std::same_as<T, bool>)
struct StrictCounts<T> : nlohmann::adl_serializer<T> {
  template <typename Json>
  static void from_json(const Json& json, T& value) {
    value = json.is_number_unsigned()
                ? static_cast<T>(json.template get_ref<const std::uint64_t&>())
                : static_cast<T>(json.template get_ref<const std::int64_t&>());
  }
};

// The JSON that is read.
using ReadJson = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                      std::uint64_t, double, std::allocator, StrictCounts>;

// Throws Damaged with this cause unless the condition holds.
inline void require(bool holds, const char* cause) {
  if (!holds) fail<Damaged>("{}", cause);
}

// A number that may be infinite or NaN, which JSON lacks: those become "inf", "-inf" and "nan".
WrittenJson any_number_json(double number);
double read_any_number(const ReadJson& json);

// The values that have a JSON form of their own. A hash is 16 hexadecimal digits. A size is a
// number or, if it is symbolic, a string. A setting is what Python would write, or an object with
// one key that says what it holds.
WrittenJson special_json(Hash hash);
WrittenJson special_json(DType dtype);
WrittenJson special_json(QuantizerKind kind);
WrittenJson special_json(RepairKind kind);
WrittenJson special_json(const Dim& dim);
WrittenJson special_json(const SettingValue& value);
void read_special(const ReadJson& json, Hash& hash);
void read_special(const ReadJson& json, DType& dtype);
void read_special(const ReadJson& json, Dim& dim);
void read_special(const ReadJson& json, SettingValue& value);

// Lets one function serve a const struct that is written and a mutable one that is read.
template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

// Writes a struct's fields into a JSON object. An absent value or an empty text is left out.
class FieldWriter {
 public:
  // Adds the struct's fields to the object.
  static void put(WrittenJson& json, const auto& value) {
    FieldWriter writer(json);
    fields(writer, value);
  }

  // Adds the name of the variant's alternative under `key`, and then that alternative's fields.
  template <typename... Types>
  static void put_variant(WrittenJson& json, const char* key, const std::variant<Types...>& value) {
    std::visit(
        [&](const auto& held) {
          json[key] = tag(held);
          put(json, held);
        },
        value);
  }

  // Any value as JSON; null for an absent one.
  template <typename T>
  static WrittenJson json_of(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return WrittenJson(value);
    } else if constexpr (requires { special_json(value); }) {
      return special_json(value);
    } else if constexpr (std::is_enum_v<T>) {
      return enum_name(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? json_of(*value) : WrittenJson();
    } else if constexpr (requires { value.second; }) {
      return WrittenJson::array({json_of(value.first), json_of(value.second)});
    } else if constexpr (std::ranges::range<T>) {
      WrittenJson json = WrittenJson::array();
      for (const auto& item : value) json.push_back(json_of(item));
      return json;
    } else {
      WrittenJson json = WrittenJson::object();
      put(json, value);
      return json;
    }
  }

  explicit FieldWriter(WrittenJson& json) : json_(&json) {}

  // Writes one field.
  FieldWriter& operator()(const char* key, const auto& value) {
    WrittenJson json = json_of(value);
    if (!json.is_null() && (!json.is_string() || !json.get_ref<const std::string&>().empty())) {
      (*json_)[key] = std::move(json);
    }
    return *this;
  }

  // Writes a field that is null, and not left out, if it is absent.
  void nullable(const char* key, const auto& value) { (*json_)[key] = json_of(value); }

  // Writes a list, unless it is empty.
  FieldWriter& list(const char* key, const auto& items) {
    return items.empty() ? *this : (*this)(key, items);
  }

  // Writes a flag, if it is set.
  FieldWriter& flag(const char* key, bool is_set) { return is_set ? (*this)(key, true) : *this; }

  // Writes a sum, which may have overflowed. Zero is left out.
  FieldWriter& sum(const char* key, auto value) {
    if (value == 0) return *this;
    if constexpr (std::integral<decltype(value)>) {
      (*json_)[key] = value;
    } else {
      (*json_)[key] = any_number_json(value);
    }
    return *this;
  }

 private:
  WrittenJson* json_;
};

// Reads a struct's fields from a JSON object. A field whose key is missing keeps its value. Throws
// Damaged, or one of the JSON library's exceptions.
class FieldReader {
 public:
  // Reads any value.
  template <typename T>
  static void read(const ReadJson& json, T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      json.get_to(value);
    } else if constexpr (requires { read_special(json, value); }) {
      read_special(json, value);
    } else if constexpr (std::is_enum_v<T>) {
      const auto& name = json.get_ref<const std::string&>();
      const std::optional<T> named = enum_named<T>(name);
      if (!named) {
        fail<Damaged>("it holds the word \"{}\", which this Twinlens does not know", name);
      }
      value = *named;
    } else if constexpr (requires { value.has_value(); }) {
      if (!json.is_null()) read(json, value.emplace());
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const ReadJson& item : json.get_ref<const ReadJson::array_t&>()) {
        typename T::key_type key{};
        read(item.at(0), key);
        read(item.at(1), value[key]);
      }
    } else if constexpr (requires { value.emplace_back(); }) {
      for (const ReadJson& item : json.get_ref<const ReadJson::array_t&>()) {
        read(item, value.emplace_back());
      }
    } else if constexpr (std::ranges::range<T>) {
      for (std::size_t at = 0; at < value.size(); ++at) read(json.at(at), value[at]);
    } else {
      FieldReader reader(json);
      fields(reader, value);
    }
  }

  // Reads the alternative that `key` names.
  template <typename... Types>
  static void read_variant(const ReadJson& json, const char* key, std::variant<Types...>& value) {
    const auto& name = json.at(key).get_ref<const std::string&>();
    const bool is_known =
        ((name == tag(Types()) && (read(json, value.template emplace<Types>()), true)) || ...);
    if (!is_known) {
      fail<Damaged>("it holds the word \"{}\", which this Twinlens does not know", name);
    }
  }

  explicit FieldReader(const ReadJson& json) : json_(&json) {}

  // Reads one field.
  FieldReader& operator()(const char* key, auto& value) {
    if (const auto found = json_->find(key); found != json_->end()) read(*found, value);
    return *this;
  }

  // The counterparts of FieldWriter's functions.
  void nullable(const char* key, auto& value) { (*this)(key, value); }
  FieldReader& list(const char* key, auto& items) { return (*this)(key, items); }
  FieldReader& flag(const char* key, bool& is_set) { return (*this)(key, is_set); }
  FieldReader& sum(const char* key, std::uint64_t& value) { return (*this)(key, value); }
  FieldReader& sum(const char* key, double& value) {
    if (const auto found = json_->find(key); found != json_->end()) value = read_any_number(*found);
    return *this;
  }

 private:
  const ReadJson* json_;
};

// Reads any value, as FieldReader does.
template <typename T>
T read_as(const ReadJson& json) {
  T value{};
  FieldReader::read(json, value);
  return value;
}

}  // namespace twinlens
