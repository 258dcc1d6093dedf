// Times the real window on two models or the example, and prints the figures as JSON. See scale.py.
#include <QtWidgets>

#include <algorithm>
#include "tests/offscreen.h"
#include "ui/window/graph/graph_view.h"
#include "ui/window/shell/main_window.h"

namespace twinlens {
namespace {

class Bench {
 public:
  Bench() : graphs_(*window_.findChild<GraphView*>()) {
    window_.resize(1600, 1000);
    window_.show();
    QApplication::processEvents();
    pulse_.setTimerType(Qt::PreciseTimer);
    QObject::connect(&pulse_, &QTimer::timeout, [this] { beat(); });
  }

  void run(const OpenRequest& request) {
    timed("open", [&] { window_.workspace().loader.open(request); });
    if (scene().is_empty()) qFatal("The models did not open");
    figures_["first_picture_ms"] = QDateTime::currentMSecsSinceEpoch();
    figures_["first_picture_mb"] = peak_megabytes();
    figures_["operators"] = static_cast<qint64>(scene().outline().model(Reference).nodes.size());
    timed("Pairs", [&] { window_.panels().pairs.bring_to_front(); });
    timed("run", [&] { window_.workspace().analysis.run(); });
    figures_["expand_one_ms"] = slowest_toggle();
    figures_["expand_all_ms"] =
        timed("expand_all", [&] { window_.workspace().session.set_all_open(true); });
    figures_["expand_one_of_all_ms"] = slowest_toggle();
    figures_["frame_ms"] = slowest_zoom();
    use_the_rest();
    const auto longest =
        std::ranges::max_element(stalls_, {}, [](const auto& each) { return each.second; });
    figures_["longest_stall_ms"] = longest->second;
    figures_["longest_stall_in"] = longest->first;
    figures_["peak_mb"] = peak_megabytes();
    QTextStream(stdout) << QJsonDocument(figures_).toJson();
  }

 private:
  const Scene& scene() { return window_.workspace().session.scene(); }

  void use_the_rest() {
    const Commands& commands = window_.commands();
    for (const auto& [name, command] :
         {std::pair("colour_sqnr", commands.colour_by(ColourBy::Sqnr)),
          {"next_worst", commands.next_worst},
          {"trace", commands.trace},
          {"next_change", commands.next_change},
          {"unfold_quantizers", commands.unfold_quantizers},
          {"theme_dark", commands.dark_theme},
          {"collapse_all", commands.collapse_all},
          {"pair", commands.pair}}) {
      timed(name, [command] { command->trigger(); });
    }
    timed("list", [&] { window_.findChild<QComboBox*>("reference_node")->showPopup(); });
    window_.findChild<QDialog*>()->reject();
    timed("search", [&] { window_.findChild<QLineEdit*>("search")->setText("linear"); });
    timed("sort",
          [&] { window_.findChild<QTableView*>("pairs")->sortByColumn(1, Qt::AscendingOrder); });
    DockedPanels& panels = window_.panels();
    timed("Changes", [&] { panels.changes.bring_to_front(); });
    timed("Quantizers", [&] { panels.quantizers.bring_to_front(); });
    timed("Pairs", [&] { panels.pairs.bring_to_front(); });
  }

  void beat() { stalls_[action_] = std::max(stalls_[action_], since_pulse_.restart()); }

  static qint64 peak_megabytes() {
    QFile status("/proc/self/status");
    if (!status.open(QIODevice::ReadOnly)) return 0;
    return QRegularExpression(R"(VmHWM:\s*(\d+))")
               .match(QString(status.readAll()))
               .captured(1)
               .toLongLong() /
           1000;
  }

  // Until the result is on screen.
  qint64 timed(const char* name, const std::function<void()>& action) {
    action_ = name;
    QElapsedTimer clock;
    clock.start();
    since_pulse_.start();
    pulse_.start(2);
    action();
    while (window_.is_busy()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    QApplication::processEvents();
    pulse_.stop();
    beat();
    return clock.elapsed();
  }

  // Of twenty modules that are on show, spread over the model.
  qint64 slowest_toggle() {
    std::vector<std::size_t> groups;
    for (const Placement& placement : scene().drawing().placements) {
      if (placement.item.is_group) groups.push_back(placement.item.index);
    }
    qint64 slowest = 0;
    for (std::size_t at = 0; at < groups.size(); at += (groups.size() / 20) + 1) {
      for (int twice = 0; twice < 2; ++twice) {
        const bool open = !scene().diagram.expansion[groups[at]];
        slowest = std::max(slowest, timed("expand_one", [&] {
                             window_.workspace().session.set_open(groups[at], open);
                           }));
      }
    }
    return slowest;
  }

  // The mean frame while scrolling, at the zoom where that is longest.
  double slowest_zoom() {
    constexpr int frames = 40;
    double slowest = 0;
    for (double zoom = Camera::min_zoom; zoom < Camera::max_zoom;) {
      graphs_.zoom_to(zoom *= 1.2);
      graphs_.scroll_to(scene().drawing().height / 2);
      QElapsedTimer clock;
      clock.start();
      for (int frame = 0; frame < frames; ++frame) {
        graphs_.scroll_to(graphs_.camera().centre().y() + (40 / zoom));
        graphs_.viewport()->repaint();
      }
      slowest = std::max(slowest, static_cast<double>(clock.elapsed()) / frames);
    }
    return slowest;
  }

  MainWindow window_;
  GraphView& graphs_;
  QJsonObject figures_;
  QTimer pulse_;
  QElapsedTimer since_pulse_;
  QString action_;
  std::map<QString, qint64> stalls_;  // The longest in each action.
};

}  // namespace
}  // namespace twinlens

int main(int count, char** arguments) {
  const twinlens::Offscreen offscreen(count, arguments);
  const QStringList words = QApplication::arguments();
  twinlens::Bench().run(words.size() == 3 ? twinlens::OpenRequest{{twinlens::text_path(words[1]),
                                                                   twinlens::text_path(words[2])}}
                                          : twinlens::bundled_example());
}
