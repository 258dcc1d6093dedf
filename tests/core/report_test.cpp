#include <QTest>

#include "core/engine/study.h"
#include "tests/suites.h"

namespace twinlens {

class ReportTest : public QObject {
  Q_OBJECT

 private slots:
  void comes_back_whole() {
    const Annotations annotations{
        {{{none, "conv2d"}, "größe\n\"two\""}, {{0, "conv2d_1"}, "theirs"}},
        View{{0, true, true}, "sqnr", {5, 15}, {"body"}, NodeKey{none, "x"}, 1.5, {1, 2, 3, 4}}};
    for (const char* name : {"residual", "edited", "mixture", "markup"}) {
      const std::filesystem::path folder = fixture(name);
      for (const auto& files : {std::vector{folder / "reference.pt2", folder / "candidate.pt2"},
                                {folder / "candidate.pt2"}}) {
        const std::string json = report_json(
            Study(files).run(
                {.samples = {folder / "inputs"}, .depth = Depth::Isolation, .target_db = 45}),
            annotations);
        const SavedReport saved = parse_report(json);
        QVERIFY(saved.annotations.notes == annotations.notes);
        QVERIFY(report_json(saved.report, saved.annotations) == json);
      }
    }
  }
};

const bool report_suite = suite<ReportTest>();

}  // namespace twinlens

#include "report_test.moc"
