#include "ui/window/panels/graph_panel.h"

#include <QGridLayout>

#include "ui/window/graph/strips.h"

namespace twinlens {

GraphPanel::GraphPanel(Workspace& workspace, const Commands& commands)
    : workspace_(workspace), graphs_(new GraphView(workspace.session, workspace.selection)) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins({});
  grid->setSpacing(0);
  grid->addWidget(graphs_, 0, 0);
  grid->addWidget(new OverviewStrip(workspace.session, workspace.selection, *graphs_), 0, 1);
  grid->addWidget(new LegendStrip(workspace.session), 1, 0, 1, 2);

  graphs_->setContextMenuPolicy(Qt::ActionsContextMenu);
  graphs_->addActions({commands.edit_note, commands.show_tensors, commands.bypass,
                       commands.keep_in_float, commands.pair, commands.unpair, commands.trace,
                       commands.expand_all, commands.collapse_all, commands.copy_view,
                       commands.export_file});

  const auto zoom_by = [this](double factor) {
    return [this, factor] { graphs_->zoom_to(graphs_->camera().zoom() * factor); };
  };
  connect(commands.zoom_in, &QAction::triggered, this, zoom_by(1.25));
  connect(commands.zoom_out, &QAction::triggered, this, zoom_by(0.8));
  connect(commands.actual_size, &QAction::triggered, this, [this] { graphs_->zoom_to(1); });
  connect(commands.fit_width, &QAction::triggered, graphs_, &GraphView::fit_width);
  connect(commands.focus_graphs, &QAction::triggered, this, &GraphPanel::focus_graphs);
  connect(commands.copy_view, &QAction::triggered, this,
          [this, &workspace] { workspace.exporter.copy_picture(export_options()); });
}

void GraphPanel::focus_graphs() { graphs_->setFocus(); }

View GraphPanel::view() const {
  View view{.zoom = graphs_->camera().zoom(), .area = graphs_->visible_area()};
  if (const auto item = workspace_.selection.item(); item && !item->is_group) {
    view.selected = workspace_.session.scene().outline().key_of(item->index);
  }
  return view;
}

ExportOptions GraphPanel::export_options() const {
  return {.subject = Subject::View, .view = graphs_->visible_area()};
}

}  // namespace twinlens
