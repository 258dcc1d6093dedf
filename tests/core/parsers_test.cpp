// Whatever a file holds, a parser takes it or refuses it. scripts/fuzz searches much further.
#include "tests/fuzz/parsers.h"

#include <QDirListing>
#include <QFile>
#include <QRandomGenerator>
#include <QTest>

#include <string>
#include "tests/suites.h"

namespace twinlens {
namespace {

QByteArray mutated(QByteArray bytes, QRandomGenerator& random) {
  for (int changes = 1 + random.bounded(3); changes > 0 && !bytes.isEmpty(); --changes) {
    const auto anywhere = [&] { return random.bounded(bytes.size()); };
    const int kind = random.bounded(8);
    if (kind == 0) {
      bytes.truncate(anywhere());
    } else if (kind == 1) {
      bytes.insert(anywhere(), bytes.mid(anywhere(), random.bounded(40)));
    } else if (kind >= 5) {
      mutate_json(bytes, random.generate());
    } else {
      bytes[anywhere()] = kind == 2 ? static_cast<char>(random.bounded(256)) : bytes.at(anywhere());
    }
  }
  return bytes;
}

class ParsersTest : public QObject {
  Q_OBJECT

 private slots:
  // A seed named "refused..." is a fuzzer's finding, or past a limit.
  void seeds_and_their_mutations_are_taken_or_refused() {
    QRandomGenerator random(1);
    int seeds = 0;
    for (const auto& entry : QDirListing(
             SEEDS, QDirListing::IteratorFlag::Recursive | QDirListing::IteratorFlag::FilesOnly)) {
      QFile file(entry.filePath());
      QVERIFY(file.open(QIODevice::ReadOnly));
      const QByteArray bytes = file.readAll();
      const std::string parser = entry.filePath().section('/', -2, -2).toStdString();
      QVERIFY2(parses(parser, bytes) != entry.fileName().startsWith("refused"),
               qPrintable(entry.filePath()));
      for (int round = 0; round < 300; ++round) {
        QVERIFY_THROWS_NO_EXCEPTION(parses(parser, mutated(bytes, random)));
      }
      ++seeds;
    }
    QVERIFY(seeds >= 6);
  }
};

const bool parsers_is_registered = suite<ParsersTest>();

}  // namespace
}  // namespace twinlens

#include "parsers_test.moc"
