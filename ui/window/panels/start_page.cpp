#include "ui/window/panels/start_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "ui/paint/text.h"
#include "ui/window/panels/icons.h"

namespace twinlens {
namespace {

constexpr std::size_t most_shown = 4;

QLabel* centred(const QString& markup) {
  auto* label = new QLabel(markup);
  label->setTextFormat(Qt::RichText);
  label->setAlignment(Qt::AlignCenter);
  return label;
}

}  // namespace

StartPage::StartPage(const Commands& commands, const std::vector<OpenRequest>& recent) {
  setObjectName("start_page");
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  QLabel* logo = centred({});
  logo->setPixmap(icon("twinlens").pixmap(QSize(72, 72), devicePixelRatio()));

  auto* open = new QPushButton(icon("open"), "&Open Models…");
  auto* example = new QPushButton(icon("run"), "Try the E&xample");
  example->setObjectName("try_example");
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  for (QPushButton* button : {open, example}) {
    button->setMinimumSize(160, 34);
    buttons->addWidget(button);
  }
  buttons->addStretch();

  QLabel* recipe = centred(
      "Save each model, and a few samples, in Python:<table align='center' "
      "cellpadding='8'><tr><td><pre>"
      "torch.export.save(torch.export.export(model.eval(), (x,)), \"float.pt2\")\n"
      "torch.save((x,), \"inputs/000.pt\")</pre></td></tr></table>");
  recipe->setTextInteractionFlags(Qt::TextSelectableByMouse);
  recipe->setForegroundRole(QPalette::PlaceholderText);

  auto* column = new QVBoxLayout(this);
  column->setSpacing(14);
  column->addStretch(3);
  column->addWidget(logo);
  column->addWidget(centred(
      "<h2>See where two models differ</h2>Drop a model and its quantized or edited copy here, "
      "the original first.<br>One model alone, or a saved report, opens too."));
  column->addLayout(buttons);
  column->addLayout(recent_buttons(recent));
  column->addStretch(1);
  column->addWidget(recipe);
  column->addStretch(2);
  connect(open, &QPushButton::clicked, commands.open, &QAction::trigger);
  connect(example, &QPushButton::clicked, commands.open_example, &QAction::trigger);
}

QLayout* StartPage::recent_buttons(const std::vector<OpenRequest>& recent) {
  auto* column = new QVBoxLayout;
  column->setSpacing(0);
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
