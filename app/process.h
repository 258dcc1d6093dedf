// What the program sets up once, for the whole process.
#pragma once

namespace twinlens {

// Sets up the allocator and the signal handlers. Call it before any other thread starts.
void prepare_process();

// Whether the user has pressed Ctrl-C. Until the first call there is nothing to save, and Ctrl-C
// ends the program at once. From then on, only a second Ctrl-C does.
bool poll_interrupt();

// Makes the next Ctrl-C end the program at once, for when the results are saved.
void stop_polling_interrupt();

}  // namespace twinlens
