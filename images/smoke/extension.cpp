// Uses the parts of libstdc++ whose symbol versions follow the compiler's release.
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <sstream>

static bool ready = true;

extern "C" void set_ready(bool value)
{
    ready = value;
}

extern "C" int answer()
{
    std::mutex mutex;
    std::condition_variable changed;
    std::unique_lock<std::mutex> lock(mutex);
    while (!ready)
        changed.wait(lock);
    int number = 0;
    std::istringstream("42") >> number;
    return number;
}
