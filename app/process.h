// What the program sets up once, for the whole process.
#pragma once

namespace twinlens {

void prepare_process();

}  // namespace twinlens
