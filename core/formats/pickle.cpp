#include "core/formats/pickle.h"

#include <bit>
#include <unordered_map>

#include "core/base/error.h"

namespace twinlens {
namespace {

using Kind = Pickle::Kind;

// The names are those of Python's pickletools.
enum class Opcode : std::uint8_t {
  Mark = '(',
  Stop = '.',
  Pop = '0',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyTuple = ')',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  ShortBinUnicode = 0x8c,
  EmptySet = 0x8f,
  AddItems = 0x90,
  BinUnicode8 = 0x8d,
  BinBytes8 = 0x8e,
  FrozenSet = 0x91,
  ByteArray8 = 0x96,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
};

// Runs pickle's stack machine. `push_literal`, `assemble` and `update_stack_or_memo` each handle
// one group of opcodes, and return false for an opcode of another group.
class PickleParser {
 public:
  explicit PickleParser(std::string_view bytes) : rest_(bytes) {}

  Pickle run() {
    for (auto code = static_cast<Opcode>(number(1)); code != Opcode::Stop;
         code = static_cast<Opcode>(number(1))) {
      if (!push_literal(code) && !assemble(code) && !update_stack_or_memo(code)) {
        refuse(code);
      }
    }
    pickle_.root = pop();
    return std::move(pickle_);
  }

 private:
  [[noreturn]] static void refuse(Opcode code) {
    // The opcodes that Python has and `Opcode` lacks: those of protocols 0 and 1, and rare types.
    constexpr std::string_view valid = "12FILPSVdgilop\x82\x83\x84\x8b\x92\x97\x98";
    if (valid.find(static_cast<char>(code)) != std::string_view::npos) {
      fail(
          "its pickle uses the opcode {:#04x}, which Twinlens does not read. Save only tensors and "
          "plain values, with torch.save's default protocol.",
          static_cast<int>(code));
    }
    fail<Damaged>("its pickle uses the unknown opcode {:#04x}", static_cast<int>(code));
  }

  static void require(bool holds) {
    if (!holds) fail<Damaged>("its pickle is cut short or malformed");
  }

  std::string_view take(std::size_t count) {
    require(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t number(std::size_t width) {
    std::uint64_t result = 0;
    const std::string_view bytes = take(width);
    for (std::size_t at = width; at-- > 0;) {
      result = result << 8U | static_cast<unsigned char>(bytes[at]);
    }
    return result;
  }

  std::int64_t signed_number(std::size_t width) {
    if (width > 8) {
      fail("it holds an integer of more than 64 bits, which is the limit. Save it as a float.");
    }
    if (width == 0) return 0;
    const std::size_t spare = 64 - (8 * width);
    return static_cast<std::int64_t>(number(width) << spare) >> spare;
  }

  std::string line() {
    std::string text(take(rest_.find('\n')));
    take(1);
    return text;
  }

  bool push(Pickle::Object object) {
    // Limit the total memory. A call copies its name and arguments, and a small pickle can reuse
    // the same large ones many times through the memo.
    bytes_used_ +=
        sizeof(object) + object.text.size() + (sizeof(std::size_t) * object.items.size());
    if (bytes_used_ > max_bytes) {
      fail("its pickle describes more than {} MB of objects, which is the limit. Save fewer.",
           max_bytes >> 20U);
    }
    stack_.push_back(pickle_.objects.size());
    pickle_.objects.push_back(std::move(object));
    return true;
  }

  bool push_int(std::int64_t whole) { return push({.kind = Kind::Int, .whole = whole}); }

  bool push_text(std::size_t width) {
    return push({.kind = Kind::Text, .text = std::string(take(number(width)))});
  }

  std::vector<std::size_t> pop(std::size_t count) {
    require(count <= stack_.size());
    std::vector<std::size_t> taken(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  std::size_t pop() { return pop(1).front(); }

  std::vector<std::size_t> pop_to_mark() {
    require(!marks_.empty() && marks_.back() <= stack_.size());
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  std::size_t top() const {
    require(!stack_.empty());
    return stack_.back();
  }

  bool extend(std::vector<std::size_t> Pickle::Object::* field,
              const std::vector<std::size_t>& more) {
    require(field != &Pickle::Object::entries || more.size() % 2 == 0);
    std::vector<std::size_t>& target = pickle_.objects[top()].*field;
    target.insert(target.end(), more.begin(), more.end());
    return true;
  }

  bool push_literal(Opcode code) {
    switch (code) {
      case Opcode::None:
        return push({});
      case Opcode::NewTrue:
      case Opcode::NewFalse:
        return push({.kind = Kind::Bool, .whole = code == Opcode::NewTrue ? 1 : 0});
      case Opcode::BinInt1:
        return push_int(static_cast<std::int64_t>(number(1)));
      case Opcode::BinInt2:
        return push_int(static_cast<std::int64_t>(number(2)));
      case Opcode::BinInt:
        return push_int(signed_number(4));
      case Opcode::Long1:
        return push_int(signed_number(number(1)));
      case Opcode::BinFloat:
        return push(
            {.kind = Kind::Float, .real = std::bit_cast<double>(__builtin_bswap64(number(8)))});
      case Opcode::ShortBinBytes:
      case Opcode::ShortBinString:
      case Opcode::ShortBinUnicode:
        return push_text(1);
      case Opcode::BinBytes:
      case Opcode::BinString:
      case Opcode::BinUnicode:
        return push_text(4);
      case Opcode::BinBytes8:
      case Opcode::BinUnicode8:
      case Opcode::ByteArray8:
        return push_text(8);
      case Opcode::EmptyList:
      case Opcode::EmptySet:
        return push({.kind = Kind::Sequence});
      case Opcode::EmptyTuple:
        return push({.kind = Kind::Sequence, .is_tuple = true});
      case Opcode::EmptyDict:
        return push({.kind = Kind::Dict});
      case Opcode::Global: {
        const std::string module = line();
        return push({.kind = Kind::Global, .text = module + '.' + line()});
      }
      default:
        return false;
    }
  }

  bool assemble(Opcode code) {
    const std::vector<Pickle::Object>& objects = pickle_.objects;
    switch (code) {
      case Opcode::Tuple:
        return push({.kind = Kind::Sequence, .items = pop_to_mark(), .is_tuple = true});
      case Opcode::FrozenSet:
        return push({.kind = Kind::Sequence, .items = pop_to_mark()});
      case Opcode::Tuple1:
        return push({.kind = Kind::Sequence, .items = pop(1), .is_tuple = true});
      case Opcode::Tuple2:
        return push({.kind = Kind::Sequence, .items = pop(2), .is_tuple = true});
      case Opcode::Tuple3:
        return push({.kind = Kind::Sequence, .items = pop(3), .is_tuple = true});
      case Opcode::Append:
        return extend(&Pickle::Object::items, pop(1));
      case Opcode::Appends:
      case Opcode::AddItems:
        return extend(&Pickle::Object::items, pop_to_mark());
      case Opcode::SetItem:
        return extend(&Pickle::Object::entries, pop(2));
      case Opcode::SetItems:
        return extend(&Pickle::Object::entries, pop_to_mark());
      case Opcode::StackGlobal: {
        const auto parts = pop(2);
        return push(
            {.kind = Kind::Global, .text = objects[parts[0]].text + '.' + objects[parts[1]].text});
      }
      case Opcode::Reduce:
      case Opcode::NewObj: {
        const auto parts = pop(2);
        return push(
            {.kind = Kind::Call, .text = objects[parts[0]].text, .items = objects[parts[1]].items});
      }
      case Opcode::BinPersId:
        return push({.kind = Kind::Persistent, .items = objects[pop()].items});
      case Opcode::Build: {
        const std::size_t state = pop();
        pickle_.objects[top()].state = state;
        return true;
      }
      default:
        return false;
    }
  }

  bool update_stack_or_memo(Opcode code) {
    switch (code) {
      case Opcode::Proto:
      case Opcode::Frame:
        take(code == Opcode::Proto ? 1 : 8);
        return true;
      case Opcode::Mark:
        marks_.push_back(stack_.size());
        return true;
      case Opcode::Pop:
        pop();
        return true;
      case Opcode::Memoize:
        memo_.emplace(memo_.size(), top());
        return true;
      case Opcode::BinPut:
      case Opcode::LongBinPut:
        memo_[number(code == Opcode::BinPut ? 1 : 4)] = top();
        return true;
      case Opcode::BinGet:
      case Opcode::LongBinGet: {
        const auto found = memo_.find(number(code == Opcode::BinGet ? 1 : 4));
        require(found != memo_.end());
        stack_.push_back(found->second);
        return true;
      }
      default:
        return false;
    }
  }

  static constexpr std::size_t max_bytes = std::size_t{256} << 20U;

  std::string_view rest_;
  std::size_t bytes_used_ = 0;
  Pickle pickle_;
  std::vector<std::size_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, std::size_t> memo_;
};

}  // namespace

Pickle parse_pickle(std::string_view bytes) { return PickleParser(bytes).run(); }

}  // namespace twinlens
