// The native `lakebed` program. The wheel's command calls the same function from Python.

extern "C" int lakebed_main(int argc, char** argv);

int main(int argc, char** argv) { return lakebed_main(argc, argv); }
