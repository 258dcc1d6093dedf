// A rules file means the same in each encoding that editors save it in.
#include "core/ops/rules.h"

#include <QStringEncoder>
#include <QTest>

#include "core/base/error.h"
#include "tests/suites.h"

namespace twinlens {
namespace {

// Rules with `comment` on their first line and at the end of their second.
template <typename Text>
Text rules_with(const Text& comment) {
  return "# " + comment + "\r\n[metatypes] # " + comment +
         "\r\n\"mine::swish\" = \"activation\"\r\n";
}

QByteArray with_byte_order_mark(const QString& text, QStringEncoder::Encoding encoding) {
  return QStringEncoder(encoding, QStringEncoder::Flag::WriteBom).encode(text);
}

// The message that refuses the file, or nothing if the file opens.
QString refusal(const QByteArray& bytes) {
  try {
    parse_rules(bytes.toStdString(), "rules.toml");
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

class RulesTest : public QObject {
  Q_OBJECT

 private slots:
  void comments_may_be_in_any_encoding_data() {
    // With a line separator, a wide space and a character of two UTF-16 units.
    const auto text = rules_with(QStringLiteral("é ў \u2028 \u3000 \U0001F600"));
    const QByteArray little_endian = with_byte_order_mark(text, QStringEncoder::Utf16LE);
    QByteArray high_bytes;
    for (int byte = 128; byte < 256; ++byte) high_bytes += static_cast<char>(byte);

    QTest::addColumn<QByteArray>("bytes");
    QTest::newRow("ASCII") << rules_with<QByteArray>("plain");
    QTest::newRow("UTF-8") << text.toUtf8();
    QTest::newRow("UTF-8 with a mark") << with_byte_order_mark(text, QStringEncoder::Utf8);
    QTest::newRow("UTF-16 LE") << little_endian;
    QTest::newRow("UTF-16 BE") << with_byte_order_mark(text, QStringEncoder::Utf16BE);
    QTest::newRow("UTF-16 and a stray byte") << QByteArray(little_endian + '\n');
    QTest::newRow("UTF-16 with half a surrogate pair")
        << QByteArray(little_endian).replace(QByteArrayView("\x00\xde", 2), "");
    QTest::newRow("UTF-32") << with_byte_order_mark(text, QStringEncoder::Utf32LE);
    QTest::newRow("Windows-1252, ending like the start of UTF-8")
        << rules_with<QByteArray>("caf\xe9");
    QTest::newRow("Shift JIS") << rules_with<QByteArray>("\x8b\x4b\x91\xa5\x95\x5c");
    QTest::newRow("every byte above ASCII") << rules_with(high_bytes);
    QTest::newRow("a long comment") << rules_with(QStringLiteral("é").repeated(5000)).toUtf8();
  }

  void comments_may_be_in_any_encoding() {
    QFETCH(const QByteArray, bytes);
    const Rules rules = parse_rules(bytes.toStdString(), "rules.toml");
    QCOMPARE(rules.operators.size(), 1U);
    QCOMPARE(rules.describe("mine::swish").metatype, Metatype::Activation);
  }

  void an_empty_file_has_no_rules() {
    for (const char* bytes : {"", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
      QVERIFY(parse_rules(bytes, "rules.toml").operators.empty());
    }
  }

  // Dropping the letter would turn "aten::gélu" into "aten::glu", which exists.
  void a_letter_beyond_ascii_in_a_name_is_refused_with_its_line() {
    const auto text = QStringLiteral("[metatypes]\n\"aten::gélu\" = \"activation\"\n");
    for (const QByteArray& bytes :
         {text.toUtf8(), text.toLatin1(), with_byte_order_mark(text, QStringEncoder::Utf16BE)}) {
      QVERIFY2(refusal(bytes).startsWith("rules.toml: line 2:"), qPrintable(refusal(bytes)));
    }
  }

  void a_rule_cannot_give_a_metatype_that_changes_how_a_node_runs() {
    const auto giving = [](const QByteArray& metatype) {
      return refusal("[metatypes]\n\"mine::op\" = \"" + metatype + '"');
    };
    for (const char* metatype : {"unknown", "input", "quantize", "control", "shape", "assertion"}) {
      QVERIFY2(giving(metatype).contains("a rule cannot give that metatype"), metatype);
    }
    for (const char* metatype : {"convolution", "arithmetic", "cast", "identity"}) {
      QCOMPARE(giving(metatype), "");
    }
  }
};

const bool rules_suite = suite<RulesTest>();

}  // namespace twinlens

#include "rules_test.moc"
