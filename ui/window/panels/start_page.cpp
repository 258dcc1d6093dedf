#include "ui/window/panels/start_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include <QPainter>
#include "ui/paint/text.h"
#include "ui/window/panels/icons.h"
#include "ui/window/panels/labels.h"

namespace twinlens {
namespace {

constexpr std::size_t most_shown = 5;

QLabel* centred(const QString& markup) {
  auto* label = new QLabel(markup);
  label->setTextFormat(Qt::RichText);
  label->setAlignment(Qt::AlignCenter);
  return label;
}

}  // namespace

StartPage::StartPage(const Commands& commands, const std::vector<OpenRequest>& recent)
    : target_(new QWidget) {
  setObjectName("start_page");
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  QLabel* logo = centred({});
  logo->setPixmap(icon("twinlens").pixmap(QSize(72, 72), devicePixelRatio()));

  auto* open = new QPushButton("&Open Models…");
  make_primary(*open);
  auto* example = new QPushButton("Try the E&xample");
  example->setObjectName("try_example");
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  for (QPushButton* button : {open, example}) {
    button->setMinimumSize(160, 34);
    buttons->addWidget(button);
  }
  buttons->addStretch();

  target_->setObjectName("drop_target");
  target_->setAccessibleName("Drop models, samples or a report here");
  target_->setMinimumWidth(580);
  auto* inside = new QVBoxLayout(target_);
  inside->setContentsMargins(28, 26, 28, 26);
  inside->setSpacing(18);
  inside->addWidget(centred(
      "<h3>Drop files here</h3>Drop a model and its quantized or edited copy, the original first, "
      "with a folder of samples.<br>One model alone, or a saved report, opens too."));
  inside->addLayout(buttons);
  QLabel* recipe = centred(
      "ONNX files open as they are. Save a PyTorch model, and a few samples, like this:<table "
      "align='center' "
      "cellpadding='8'><tr><td><pre>"
      "torch.export.save(torch.export.export(model.eval(), (x,)), \"float.pt2\")\n"
      "torch.save((x,), \"inputs/000.pt\")</pre></td></tr></table>");
  recipe->setTextInteractionFlags(Qt::TextSelectableByMouse);
  recipe->setForegroundRole(QPalette::PlaceholderText);

  auto* column = new QVBoxLayout(this);
  column->setSpacing(14);
  column->addStretch(3);
  column->addWidget(logo);
  column->addWidget(centred("<h1>See where two models differ</h1>"));
  column->addWidget(target_, 0, Qt::AlignHCenter);
  column->addLayout(recent_buttons(recent));
  column->addStretch(1);
  column->addWidget(recipe);
  column->addStretch(2);
  connect(open, &QPushButton::clicked, commands.open, &QAction::trigger);
  connect(example, &QPushButton::clicked, commands.open_example, &QAction::trigger);
}

void StartPage::set_dragging(bool is_dragging) {
  is_dragging_ = is_dragging;
  update();
}

void StartPage::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(QPen(is_dragging_ ? palette().accent() : palette().mid(), 2, Qt::DashLine));
  painter.setBrush(is_dragging_ ? palette().highlight() : palette().alternateBase());
  painter.drawRoundedRect(target_->geometry(), 12, 12);
}

QLayout* StartPage::recent_buttons(const std::vector<OpenRequest>& recent) {
  auto* column = new QVBoxLayout;
  column->setSpacing(0);
  if (!recent.empty()) column->addWidget(centred("<b>Recent work</b>"));
  column->addSpacing(4);
  for (const OpenRequest& request : std::span(recent).first(std::min(recent.size(), most_shown))) {
    auto* button = new QPushButton(request_label(request).replace('&', "&&"));
    button->setFlat(true);
    button->setToolTip(tooltip(plain(request.files.front().string())));
    column->addWidget(button, 0, Qt::AlignHCenter);
    connect(button, &QPushButton::clicked, this, [this, request] { emit chosen(request); });
  }
  return column;
}

}  // namespace twinlens
