// Runs a program's main(), which CMakeLists.txt has renamed.
#include <map>

#include "../binding.hpp"

int sift_as_colmap_main(int argc, char** argv);
int sift_colmap_main(int argc, char** argv);
int sift_extract_main(int argc, char** argv);
int sift_match_main(int argc, char** argv);
int split_image_main(int argc, char** argv);

namespace cudasift::python {

void BindCommands(nb::module_& module) {
  module.def("run_command", [](const std::string& name, const std::vector<nb::bytes>& arguments) {
    static const std::map<std::string, int (*)(int, char**)> mains = {{"sift_as_colmap", sift_as_colmap_main},
                                                                      {"sift_colmap", sift_colmap_main},
                                                                      {"sift_extract", sift_extract_main},
                                                                      {"sift_match", sift_match_main},
                                                                      {"split_image", split_image_main}};
    std::vector<std::string> texts;
    for (const nb::bytes& argument : arguments) texts.emplace_back(argument.c_str());
    std::vector<char*> argv;
    for (std::string& text : texts) argv.push_back(text.data());
    argv.push_back(nullptr);
    const nb::gil_scoped_release unlocked;  // the reader takes the GIL, on several threads
    return mains.at(name)(static_cast<int>(texts.size()), argv.data());
  });
}

}  // namespace cudasift::python
